/* Threads that run a model, fail a call and then end, each with variables of ours to free. */

#include <stdio.h>
#include <windows.h>

#include <rushlight/c_api.h>

static volatile LONG finished = 0;

static DWORD WINAPI run(void* model) {
  RushManagedTensor* input = NULL;
  RushManagedTensor* output = NULL;
  if (rush_model_example_inputs(model, &input, 1) == RUSH_OK &&
      rush_model_run(model, &input->dl_tensor, 1, &output, 1, NULL) == RUSH_OK &&
      rush_set_limit("no such limit", 1) != RUSH_OK) {
    InterlockedIncrement(&finished);
  }
  rush_tensor_free(input);
  rush_tensor_free(output);
  return 0;
}

int main(int argc, char** argv) {
  /* Or a crash would wait for someone to close its dialog. */
  SetErrorMode(SEM_NOGPFAULTERRORBOX);
  RushModel* model = NULL;
  if (argc != 2 || rush_model_load(argv[1], NULL, &model) != RUSH_OK) return 1;
  for (int round = 0; round < 10; ++round) {
    HANDLE threads[4];
    for (int i = 0; i < 4; ++i) threads[i] = CreateThread(NULL, 0, run, model, 0, NULL);
    WaitForMultipleObjects(4, threads, TRUE, INFINITE);
  }
  rush_model_free(model);
  printf("%ld\n", finished);
  return 0;
}
