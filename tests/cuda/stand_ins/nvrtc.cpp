// NVRTC, and the calls that load and launch what it makes. The real NVRTC, which needs no GPU, must
// accept each program for sm_80 and sm_90. What runs is the same text, built by the host's compiler
// with AddressSanitizer. The build defines RUSH_NVRTC_FILE, RUSH_HOST_COMPILER and
// RUSH_TESTS_FOLDER.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/language/threads.h"

struct _nvrtcProgram {
  std::string text;
  std::vector<std::string> header_names;
  std::vector<std::string> header_texts;
  /// The options that define macros.
  std::string definitions;
  std::string log;
};

struct CUkern_st {
  void (*run)(const void* kernel, const void* parameters);
  size_t parameter_bytes;
};

struct CUlib_st {
  _nvrtcProgram program;
  std::deque<CUkern_st> kernels;
};

namespace {

namespace fs = std::filesystem;
using rush::simulator::fail;

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  static void* const library = dlopen(RUSH_NVRTC_FILE, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(dlerror());
  return reinterpret_cast<Function*>(dlsym(library, name));
}
#define REAL(function) real(function, #function)

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

nvrtcResult compile_for_gpu(_nvrtcProgram& program, const std::vector<std::string>& options) {
  nvrtcProgram handle = nullptr;
  nvrtcResult result = REAL(nvrtcCreateProgram)(
      &handle, program.text.c_str(), "program.cu", static_cast<int>(program.header_names.size()),
      pointers_to(program.header_texts).data(), pointers_to(program.header_names).data());
  if (result != NVRTC_SUCCESS) return result;
  result = REAL(nvrtcCompileProgram)(handle, static_cast<int>(options.size()),
                                     pointers_to(options).data());
  size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(handle, &size);
  std::string log(size, '\0');
  REAL(nvrtcGetProgramLog)(handle, log.data());
  program.log = log.c_str();
  REAL(nvrtcDestroyProgram)(&handle);
  return result;
}

// In place of machine code, `nvrtcGetCUBIN` gives the address of one of these.
CUlib_st* keep(const _nvrtcProgram& program) {
  static std::mutex mutex;
  static auto& libraries = *new std::deque<CUlib_st>;
  const std::lock_guard lock(mutex);
  return &libraries.emplace_back(CUlib_st{program});
}

void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

// The simulator's threads.h defines these with the toolkit's types, which take long to parse.
constexpr char kLanguage[] = R"(
#define __global__
#define __device__
extern "C" struct Place { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;
)";

// For a kernel with one parameter.
constexpr char kEntry[] = R"(
template <class Parameter> Parameter parameter_of(void (*)(Parameter));
using Parameter = decltype(parameter_of(KERNEL));
extern "C" const unsigned long parameter_bytes = sizeof(Parameter);
extern "C" void run(const void*, const void* copy) { KERNEL(*static_cast<const Parameter*>(copy)); }
)";

CUkern_st compile_for_host(const _nvrtcProgram& program, const std::string& name) {
  std::string pattern = fs::temp_directory_path() / "fused_kernel_XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot make the folder " + pattern);
  const fs::path folder = pattern;
  for (size_t i = 0; i < program.header_names.size(); ++i) {
    write_file(folder / program.header_names[i], program.header_texts[i]);
  }
  write_file(folder / "kernel.cpp", kLanguage + program.text + kEntry);
  const std::string command =
      "cd '" + pattern + "' && LD_PRELOAD= '" RUSH_HOST_COMPILER "' -std=c++20 -shared -fPIC " +
      "-fsanitize=address,alignment -fno-sanitize-recover=all --param=asan-stack=0 " +
      "-fno-gnu-unique -Wl,-Bsymbolic-functions -I'" RUSH_TESTS_FOLDER
      "/simulator/overrides' -I. " +
      "-DKERNEL=" + name + program.definitions + " kernel.cpp -o kernel.so";
  if (std::system(command.c_str()) != 0) fail("this failed: " + command);
  // The kernel needs its symbols, which are hidden if it came with a back end that was loaded late.
  dlopen("libcuda_simulator.so", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  void* const library = dlopen((folder / "kernel.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(dlerror());
  fs::remove_all(folder);
  return {reinterpret_cast<decltype(CUkern_st::run)>(dlsym(library, "run")),
          *static_cast<const size_t*>(dlsym(library, "parameter_bytes"))};
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* known) { return REAL(nvrtcGetSupportedArchs)(known); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* /*name*/,
                               int count, const char* const* texts, const char* const* names) {
  *program = new _nvrtcProgram{text, {names, names + count}, {texts, texts + count}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete std::exchange(*program, nullptr);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  std::vector<std::string> options(given, given + count);
  if (const nvrtcResult result = compile_for_gpu(*program, options)) return result;
  for (std::string& option : options) {
    if (option.starts_with("-D")) program->definitions += " " + option;
    if (option.starts_with("--gpu-architecture=")) option = "--gpu-architecture=sm_90";
  }
  return compile_for_gpu(*program, options);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::strcpy(log, program->log.c_str());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram /*program*/, size_t* size) {
  *size = sizeof(cudaLibrary_t);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code) {
  const cudaLibrary_t library = keep(*program);
  std::memcpy(code, &library, sizeof(cudaLibrary_t));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return nvrtcGetCUBINSize(program, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* code) { return nvrtcGetCUBIN(program, code); }

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  std::memcpy(library, code, sizeof(cudaLibrary_t));
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = &library->kernels.emplace_back(compile_for_host(library->program, name));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* handle,
                                void** arguments) {
  const auto* kernel = static_cast<const CUkern_st*>(handle);
  return rush::simulator::launch(*config, handle, kernel->run, arguments[0],
                                 kernel->parameter_bytes);
}
