// Every rank runs every test. One that fails on any rank fails the job.

#include <gtest/gtest.h>

#include <rushlight/distributed/process_group.h>

int main(int argc, char** argv) try {
  ::testing::InitGoogleTest(&argc, argv);
  rush::distributed::init_process_group("mpi", {.timeout = std::chrono::seconds(120)});
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
