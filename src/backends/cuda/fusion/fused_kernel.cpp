// Runs several pointwise steps of a plan as one kernel, which NVRTC compiles.

#include "backends/cuda/device/pack.h"
#include "backends/cuda/fusion/formula_loop.h"
#include "backends/cuda/fusion/generated_kernel.h"
#include "backends/cuda/fusion/kernel_source.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

class CompiledRun final : public FusedKernel {
 public:
  explicit CompiledRun(KernelSource source)
      : kernel_(GeneratedKernel::of(source.text)),
        words_(std::move(source.words)),
        alignments_(std::move(source.alignments)),
        tasks_(source.tasks) {}

  void run(ArrayRef<TensorBase> inputs, ArrayRef<TensorBase> outputs) const override {
    std::vector<Word> words = words_;
    bool are_aligned = true;
    for (size_t i = 0; i < alignments_.size(); ++i) {
      words[i].address = (i < inputs.size() ? inputs[i] : outputs[i - inputs.size()]).data_ptr();
      are_aligned &= is_aligned(words[i].address, alignments_[i]);
    }
    const void* const kernel = kernel_.compiled(are_aligned);
    const cudaLaunchConfig_t config = prepare_launch(kernel, grid_stride_geometry(tasks_));
    void* arguments[] = {words.data()};
    finish_launch(cudaLaunchKernelExC(&config, kernel, arguments));
  }

  size_t footprint() const override {
    return sizeof *this + words_.size() * sizeof(Word) + alignments_.size() * sizeof(size_t);
  }

 private:
  GeneratedKernel& kernel_;
  std::vector<Word> words_;
  std::vector<size_t> alignments_;
  int64_t tasks_;
};

class Fuser final : public LoopFuser {
 public:
  std::unique_ptr<const Loop> loop_of(const Launch& launch) const override {
    return formula_loop_of(launch);
  }

  // The graph's passes have made norms and softmaxes of the usual ones, which have kernels.
  bool reduces_rows_of(int64_t /*length*/) const override { return false; }
  int64_t smallest_block() const override { return 1; }

  std::shared_ptr<const FusedKernel> fuse(const LoopRun& run) const override {
    return std::make_shared<CompiledRun>(write_kernel(run));
  }
};

}  // namespace

void register_fusion_kernels() {
  static const Fuser& fuser = *new Fuser;
  loop_fuser(kCUDA) = &fuser;
}

}  // namespace rush::cuda_backend
