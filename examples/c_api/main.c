/* Runs any exported model from plain C, on the inputs that it was exported with. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <rushlight/c_api.h>

static void check(RushStatus status) {
  if (status == RUSH_OK) return;
  fprintf(stderr, "%s\n", rush_last_error());
  exit(1);
}

static void* allocate(size_t count, size_t size) {
  void* items = calloc(count + 1, size);
  if (items == NULL) exit(1);
  return items;
}

/* Prints the shape, and of a float32 tensor the first values. */
static void print_output(size_t index, const RushTensor* tensor) {
  int64_t count = 1;
  printf("output %zu: [", index);
  for (int32_t dim = 0; dim < tensor->ndim; ++dim) {
    printf(dim == 0 ? "%" PRId64 : ", %" PRId64, tensor->shape[dim]);
    count *= tensor->shape[dim];
  }
  printf("]");
  if (tensor->dtype.code == RUSH_FLOAT && tensor->dtype.bits == 32) {
    const float* values = (const float*)tensor->data;
    for (int64_t i = 0; i < count && i < 10; ++i) printf(" %.6g", values[i]);
  }
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: run_model MODEL.pt2\n");
    return 2;
  }
  const RushLoadOptions options = {.struct_size = sizeof options, .device = "cpu"};
  RushModel* model = NULL;
  check(rush_model_load(argv[1], &options, &model));

  const size_t input_count = rush_model_input_count(model);
  RushManagedTensor** examples = allocate(input_count, sizeof *examples);
  check(rush_model_example_inputs(model, examples, input_count));
  RushTensor* inputs = allocate(input_count, sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i) inputs[i] = examples[i]->dl_tensor;

  const size_t output_count = rush_model_output_count(model);
  RushManagedTensor** outputs = allocate(output_count, sizeof *outputs);
  check(rush_model_run(model, inputs, input_count, outputs, output_count, NULL));
  for (size_t i = 0; i < output_count; ++i) {
    if (outputs[i] != NULL) print_output(i, &outputs[i]->dl_tensor);
    rush_tensor_free(outputs[i]);
  }

  for (size_t i = 0; i < input_count; ++i) rush_tensor_free(examples[i]);
  free(outputs);
  free(inputs);
  free(examples);
  rush_model_free(model);
  return 0;
}
