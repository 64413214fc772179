// One case for each word of $FAULTS. faulty_cases.py is its twin.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace {

bool poisoned = false;

class Faulty : public testing::Test {
 public:
  Faulty(int number, std::string fault) : number_(number), fault_(std::move(fault)) {}

  void TestBody() override {
    if (const char* journal = getenv("JOURNAL"))
      std::ofstream(journal, std::ios::app) << number_ << '\n';
    std::cerr << "last words of " << number_;
    ASSERT_FALSE(poisoned);
    if (fault_ == "fail") FAIL() << "wrong number";
    if (fault_ == "fail_and_wait") {
      ADD_FAILURE() << "wrong number";
      sleep(2);
    }
    if (fault_ == "skip") GTEST_SKIP() << "not today";
    if (fault_ == "segv") raise(SIGSEGV);
    if (fault_ == "abort") abort();
    if (fault_ == "kill") raise(SIGKILL);
    if (fault_ == "exit0") exit(0);
    if (fault_ == "exit7") _exit(7);
    if (fault_ == "hang") sleep(600);
    if (fault_ == "daemon" && fork() == 0) {
      setsid();
      execlp("sleep", getenv("DAEMON_NAME"), "600", nullptr);
    }
    if (fault_ == "poison") {
      poisoned = true;
      FAIL() << "CUDA error: an illegal memory access was encountered";
    }
    if (fault_ == "async_fault") {
      reinterpret_cast<void (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "LaunchBadKernel"))();
    }
  }

 private:
  int number_;
  std::string fault_;
};

class FaultyEnvironment : public testing::Environment {
 public:
  explicit FaultyEnvironment(std::string phase) : phase_(std::move(phase)) {}
  void SetUp() override { ASSERT_TRUE(phase_ != "set-up") << "no driver"; }
  void TearDown() override { ASSERT_TRUE(phase_ != "tear-down") << "memory leaked"; }

 private:
  std::string phase_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (getenv("OWN_PRINTER") != nullptr) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
  }
  if (const char* phase = getenv("ENVIRONMENT_FAULT")) {
    testing::AddGlobalTestEnvironment(new FaultyEnvironment(phase));
  }
  std::istringstream faults(getenv("FAULTS"));
  int number = 0;
  for (std::string fault; faults >> fault; ++number) {
    testing::RegisterTest("Faulty", ("test_" + std::to_string(number)).c_str(), nullptr, nullptr,
                          __FILE__, __LINE__,
                          [=]() -> Faulty* { return new Faulty(number, fault); });
  }
  return RUN_ALL_TESTS();
}
