#include <rushlight/ops/digamma.h>
#include <rushlight/ops/erf.h>
#include <rushlight/ops/erfc.h>
#include <rushlight/ops/erfinv.h>
#include <rushlight/ops/exp2.h>
#include <rushlight/ops/expm1.h>
#include <rushlight/ops/i0.h>
#include <rushlight/ops/igamma.h>
#include <rushlight/ops/igammac.h>
#include <rushlight/ops/lgamma.h>
#include <rushlight/ops/log1p.h>
#include <rushlight/ops/log_softmax.h>
#include <rushlight/ops/logit.h>
#include <rushlight/ops/logsumexp.h>
#include <rushlight/ops/mvlgamma.h>
#include <rushlight/ops/polygamma.h>
#include <rushlight/ops/round.h>
#include <rushlight/ops/sigmoid.h>
#include <rushlight/ops/sinc.h>
#include <rushlight/ops/softmax.h>
#include <rushlight/ops/special_i1.h>
#include <rushlight/ops/xlogy.h>

namespace rush::composite {

Tensor special_digamma(const Tensor& self) { return digamma(self); }
Tensor special_psi(const Tensor& self) { return digamma(self); }
Tensor special_gammaln(const Tensor& self) { return lgamma(self); }
Tensor special_erf(const Tensor& self) { return erf(self); }
Tensor special_erfc(const Tensor& self) { return erfc(self); }
Tensor special_erfinv(const Tensor& self) { return erfinv(self); }
Tensor special_exp2(const Tensor& self) { return exp2(self); }
Tensor special_expm1(const Tensor& self) { return expm1(self); }
Tensor special_expit(const Tensor& self) { return sigmoid(self); }
Tensor special_log1p(const Tensor& self) { return log1p(self); }
Tensor special_sinc(const Tensor& self) { return sinc(self); }
Tensor special_i0(const Tensor& self) { return i0(self); }
Tensor special_modified_bessel_i0(const Tensor& self) { return i0(self); }
Tensor special_modified_bessel_i1(const Tensor& self) { return special_i1(self); }
Tensor special_gammainc(const Tensor& self, const Tensor& other) { return igamma(self, other); }
Tensor special_gammaincc(const Tensor& self, const Tensor& other) { return igammac(self, other); }
Tensor special_xlogy(const Tensor& self, const Tensor& other) { return xlogy(self, other); }
Tensor special_polygamma(int64_t n, const Tensor& self) { return polygamma(n, self); }
Tensor special_multigammaln(const Tensor& self, int64_t p) { return mvlgamma(self, p); }
Tensor special_logit(const Tensor& self, std::optional<double> eps) { return logit(self, eps); }
Tensor special_round(const Tensor& self, int64_t decimals) { return round(self, decimals); }
Tensor special_logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return logsumexp(self, dim, keepdim);
}
Tensor special_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax(self, dim, dtype);
}
Tensor special_log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return log_softmax(self, dim, dtype);
}

}  // namespace rush::composite
