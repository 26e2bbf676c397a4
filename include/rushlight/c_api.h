/* Rushlight's C API, in C99. A program that was built against it runs with every later release.
 *
 * A function that can fail returns a status, and then has written no result. Handles may be used
 * from any threads at once, until they are freed. Freeing NULL does nothing. Text is UTF-8. */
#ifndef RUSHLIGHT_C_API_H
#define RUSHLIGHT_C_API_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming) */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors and settings ---- */

/** Later releases may add codes. */
typedef int32_t RushStatus;
enum {
  RUSH_OK = 0,
  RUSH_ERROR = 1,
  RUSH_INVALID_ARGUMENT = 2,
  RUSH_NOT_IMPLEMENTED = 3,
  RUSH_OUT_OF_MEMORY = 4,
  RUSH_FILE_ERROR = 5,
  RUSH_CANCELLED = 6
};

/** The message of this thread's last failure, which is valid until its next one. Never NULL. */
const char* rush_last_error(void);

/** Such as "0.1.0". */
const char* rush_version(void);

/** Any thread may call the handler. Without one, warnings are dropped. */
void rush_set_warning_handler(void (*handler)(const char* message));

/** The limits on what a file may ask for, by name, for the whole process. */
RushStatus rush_get_limit(const char* name, int64_t* value);
RushStatus rush_set_limit(const char* name, int64_t value);

/** Loads a shared library that defines custom operators. */
RushStatus rush_load_plugin(const char* path);

/* ---- Tensors ----
 *
 * They are DLPack's. If <dlpack/dlpack.h> (1.0 or later) was included first, these are its very
 * types. Otherwise they have the same members and layout. */

#ifdef DLPACK_MAJOR_VERSION

typedef DLDataType RushDataType;
typedef DLDevice RushDevice;
typedef DLTensor RushTensor;
typedef struct DLManagedTensorVersioned RushManagedTensor;

#else

/** float32 is {RUSH_FLOAT, 32, 1}, and bool is {RUSH_BOOL, 8, 1}. */
typedef struct RushDataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} RushDataType;

typedef struct RushDevice {
  int32_t device_type;
  int32_t device_id;
} RushDevice;

/** Describes memory, and owns none. Strides count elements; NULL means row-major with no gaps. */
typedef struct RushTensor {
  void* data;
  RushDevice device;
  int32_t ndim;
  RushDataType dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} RushTensor;

/** Owns its memory, until `rush_tensor_free` or any consumer of DLPack calls its deleter. */
typedef struct RushManagedTensor {
  struct {
    uint32_t major;
    uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(struct RushManagedTensor* self);
  uint64_t flags;
  RushTensor dl_tensor;
} RushManagedTensor;

#endif

enum {
  RUSH_INT = 0,
  RUSH_UINT = 1,
  RUSH_FLOAT = 2,
  RUSH_BFLOAT = 4,
  RUSH_COMPLEX = 5,
  RUSH_BOOL = 6
};
enum { RUSH_CPU = 1, RUSH_CUDA = 2 };

void rush_tensor_free(RushManagedTensor* tensor);

/* ---- Options ----
 *
 * Set `struct_size` to the struct's `sizeof`, and leave zero what you do not choose. Later releases
 * add members at the end. NULL stands for the defaults. */

typedef struct RushLoadOptions {
  size_t struct_size;
  /** "cpu", "cuda:1", "vulkan" and so on. */
  const char* device;
  /** "fp32", "bf16", "fp16", "int8" or "int4". By default it is as exported. */
  const char* precision;
  /** Which of an archive's models to load. */
  const char* model_name;
  /** The most threads that one run may use. */
  int32_t threads;
  /** Reads unpacked weights from the file as they are used. It must then stay unchanged. */
  int32_t keep_mapping;
  /** Keeps the weights as they came, so that any can be read, and updated without the others. */
  int32_t keep_weights;
  /** Lets the steps that a Vulkan device has no kernel for run on the CPU. */
  int32_t allow_cpu_fallback;
} RushLoadOptions;

typedef struct RushCancelToken RushCancelToken;

typedef struct RushRunOptions {
  size_t struct_size;
  const RushCancelToken* cancel;
  /** Leaves a CUDA model's outputs on its device. By default they are copied to the CPU. */
  int64_t outputs_on_device;
} RushRunOptions;

enum { RUSH_ACTIVE_SET = 0, RUSH_INACTIVE_SET = 1 };

typedef struct RushUpdateOptions {
  size_t struct_size;
  int64_t set;
  /** Lets the model use your memory in place of copies. It never writes to it or frees it. Keep it
   * alive and unchanged while a set holds it: a weight that is used as it is would follow a write,
   * and one that was folded or packed would not. */
  int32_t borrow;
  /** Refuses an update that leaves out part of the state dict. */
  int32_t require_all;
} RushUpdateOptions;

/* ---- Models ---- */

typedef struct RushModel RushModel;

/** Loads what `torch.export.save` wrote. */
RushStatus rush_model_load(const char* path, const RushLoadOptions* options, RushModel** model);
/** The same, from bytes that are not needed afterwards. */
RushStatus rush_model_load_from_memory(const void* archive, size_t size,
                                       const RushLoadOptions* options, RushModel** model);
/** Its sessions and outputs stay valid. */
void rush_model_free(RushModel* model);

/** An input or output. A number is a 0-d tensor, and None has a dtype of 0 bits. It lives as long
 * as its model. Later releases add members at the end. */
typedef struct RushValueInfo {
  const char* name;
  RushDataType dtype;
  int32_t ndim;
  /** -1 where a size varies. */
  const int64_t* shape;
  /** The sizes that it was exported for, both included. A maximum of -1 means none. */
  const int64_t* min_shape;
  const int64_t* max_shape;
  /** "224", or a formula over symbols such as "2*s0 + 1". */
  const char* const* expressions;
} RushValueInfo;

size_t rush_model_input_count(const RushModel* model);
size_t rush_model_output_count(const RushModel* model);
RushStatus rush_model_input_info(const RushModel* model, size_t index, const RushValueInfo** info);
RushStatus rush_model_output_info(const RushModel* model, size_t index, const RushValueInfo** info);
RushStatus rush_model_input_index(const RushModel* model, const char* name, size_t* index);
RushStatus rush_model_output_index(const RushModel* model, const char* name, size_t* index);

/** Copies, on the CPU, of the inputs that the model was exported with. */
RushStatus rush_model_example_inputs(const RushModel* model, RushManagedTensor** inputs,
                                     size_t input_count);

/** Inputs may be on the CPU or the model's device, and are not needed afterwards. A model that
 * writes to an input writes to yours. Outputs are row-major with no gaps, and yours to free. None
 * is NULL. */
RushStatus rush_model_run(const RushModel* model, const RushTensor* inputs, size_t input_count,
                          RushManagedTensor** outputs, size_t output_count,
                          const RushRunOptions* options);
/** Copies the outputs into your tensors, which must have their dtypes and shapes. One that is all
 * zeros is left out. */
RushStatus rush_model_run_into(const RushModel* model, const RushTensor* inputs, size_t input_count,
                               const RushTensor* outputs, size_t output_count,
                               const RushRunOptions* options);

/* ---- Cancelling ---- */

RushStatus rush_cancel_token_create(RushCancelToken** token);
/** Until it is reset, the runs that have the token return RUSH_CANCELLED before their next step.
 * A signal handler may call this. */
void rush_cancel_token_cancel(RushCancelToken* token);
void rush_cancel_token_reset(RushCancelToken* token);
void rush_cancel_token_free(RushCancelToken* token);

/* ---- Sessions ---- */

/** Keeps what a model writes to its own buffers, such as a KV cache, from one run to the next.
 * Calls on one take turns. A run that fails inside the graph may leave it partly updated. */
typedef struct RushSession RushSession;

RushStatus rush_session_create(const RushModel* model, RushSession** session);
RushStatus rush_session_clone(const RushSession* session, RushSession** clone);
RushStatus rush_session_reset(RushSession* session);
RushStatus rush_session_run(RushSession* session, const RushTensor* inputs, size_t input_count,
                            RushManagedTensor** outputs, size_t output_count,
                            const RushRunOptions* options);
RushStatus rush_session_run_into(RushSession* session, const RushTensor* inputs, size_t input_count,
                                 const RushTensor* outputs, size_t output_count,
                                 const RushRunOptions* options);
void rush_session_free(RushSession* session);

/* ---- Weights ----
 *
 * They may change while other threads run the model: each run has one set from start to end. A call
 * that drops a set returns once no run uses it. A call that fails has changed nothing. */

enum { RUSH_PARAMETER = 0, RUSH_BUFFER = 1, RUSH_CONSTANT = 2 };

/** It lives as long as its model. Later releases add members at the end. */
typedef struct RushWeightInfo {
  const char* name;
  RushDataType dtype;
  int32_t ndim;
  const int64_t* shape;
  int32_t role;
  int32_t in_state_dict;
} RushWeightInfo;

typedef struct RushNamedTensor {
  const char* name;
  RushTensor tensor;
} RushNamedTensor;

size_t rush_model_weight_count(const RushModel* model);
RushStatus rush_model_weight_info(const RushModel* model, size_t index,
                                  const RushWeightInfo** info);
/** A copy on the CPU. A weight that is folded, packed or unused needs `keep_weights`. */
RushStatus rush_model_read_weight(const RushModel* model, const char* name, int64_t set,
                                  RushManagedTensor** weight);
/** Weights that are folded together must come together, unless the model has `keep_weights`. The
 * inactive set starts from the active one after each swap. */
RushStatus rush_model_update_weights(RushModel* model, const RushNamedTensor* weights, size_t count,
                                     const RushUpdateOptions* options);
/** Makes the inactive set the active one, and the reverse. */
RushStatus rush_model_swap_weights(RushModel* model);
RushStatus rush_model_free_inactive_weights(RushModel* model);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
