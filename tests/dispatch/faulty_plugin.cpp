#include <rushlight/library.h>

RUSH_LIBRARY(faulty, m) {
  m.def("sound() -> ()");
  m.def("unsound(");
}
