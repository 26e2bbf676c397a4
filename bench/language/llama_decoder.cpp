// Usage: llama_decoder THREADS MODEL.gguf POSITIONS flash|plain|blas
// `flash` and `plain` are llama.cpp's kinds of attention, and `blas` is `flash` with MKL's products
// for prompts. With no arguments, it prints the instructions that llama.cpp uses.

#include <llama-cpp.h>

#include <stdexcept>

#include "serve.h"

namespace {

class LlamaDecoder : public Decoder {
 public:
  LlamaDecoder(const std::string& path, const llama_context_params& settings)
      : model_(llama_model_load_from_file(path.c_str(), on_the_cpu())),
        context_(model_ ? llama_init_from_model(model_.get(), settings) : nullptr) {
    if (!context_) throw std::runtime_error("llama.cpp cannot load " + path);
  }

  void reset() override { llama_memory_clear(llama_get_memory(context_.get()), false); }

  std::span<const float> feed(std::span<const Token> tokens) override {
    std::vector<llama_token> batch(tokens.begin(), tokens.end());
    const auto count = static_cast<int32_t>(batch.size());
    if (llama_decode(context_.get(), llama_batch_get_one(batch.data(), count)) != 0) {
      throw std::runtime_error("llama.cpp cannot decode");
    }
    const size_t vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model_.get()));
    return {llama_get_logits_ith(context_.get(), -1), vocabulary};
  }

 private:
  static llama_model_params on_the_cpu() {
    llama_model_params settings = llama_model_default_params();
    settings.n_gpu_layers = 0;
    return settings;
  }

  llama_model_ptr model_;
  llama_context_ptr context_;
};

void log_errors(ggml_log_level level, const char* text, void* /*context*/) {
  if (level == GGML_LOG_LEVEL_ERROR) std::cerr << text;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  llama_log_set(log_errors, nullptr);
  llama_backend_init();
  if (arguments.empty()) {
    std::cout << llama_print_system_info() << '\n';
    return 0;
  }
  if (arguments.at(3) != "blas") ggml_backend_unload(ggml_backend_reg_by_name("BLAS"));
  llama_context_params settings = llama_context_default_params();
  settings.n_threads = settings.n_threads_batch = std::stoi(arguments.at(0));
  settings.n_ctx = std::stoi(arguments.at(2));
  settings.flash_attn_type =
      arguments.at(3) == "plain" ? LLAMA_FLASH_ATTN_TYPE_DISABLED : LLAMA_FLASH_ATTN_TYPE_ENABLED;
  LlamaDecoder decoder(arguments.at(1), settings);
  serve(decoder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
