#include <csignal>
#include <thread>

#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using ProfRun = EndToEnd;

TEST_F(ProfRun, PassesOnOutputStatusAndSignal) {
  const Outcome run = Prof({"run", "--", "sh", "-c", "echo out; exit 7"});
  EXPECT_EQ(run.status, 7);
  EXPECT_EQ(run.out, "out\n");
  EXPECT_THAT(run.err, HasSubstr("no trace was written"));
  EXPECT_EQ(Prof({"run", "--", "sh", "-c", "kill -TERM $$"}).signal, SIGTERM);
}

TEST_F(ProfRun, LeavesTheCommandsOwnOptionsToIt) {
  EXPECT_EQ(Prof({"run", "-o", "x", "echo", "--stats", "-o", "--", "--help"}).out,
            "--stats -o -- --help\n");
}

TEST_F(ProfRun, NamesACommandThatCannotRun) {
  const Outcome run = Prof({"run", "./absent"});
  EXPECT_EQ(run.status, 127);
  EXPECT_EQ(run.err, "prof: cannot run ./absent: No such file or directory\n");
}

TEST_F(ProfRun, WritesOneTraceForEachProcessIntoANewFolder) {
  ASSERT_EQ(
      Prof({"run", "-o", "a/b/", "sh", "-c", R"(cd /; "$0" Kernels x; "$0" Kernels y)", kHost})
          .status,
      0);
  const Json info = Info("a/b");
  ASSERT_THAT(info["files"], SizeIs(2));
  EXPECT_THAT(info["files"][0]["path"], ::testing::MatchesRegex("a/b/sh\\.[0-9]+\\.prof\\.zst"));
}

TEST_F(ProfRun, ANameMeansItsLatestRunWithAllItsProcesses) {
  Prof({"run", "-o", "job", kHost, "Kernels", "old"});
  Prof({"run", "-o", "job", "sh", "-c", R"("$0" Kernels x; "$0" Kernels y)", kHost});
  Prof({"run", "-o", "job.1", kHost, "Kernels", "other"});
  EXPECT_THAT(Traces(), SizeIs(4));
  const Json kernels = Stats("job")["kernels"];
  EXPECT_THAT(kernels, SizeIs(2));
  EXPECT_EQ(CountOf(kernels, "x") + CountOf(kernels, "y"), 20);
}

TEST_F(ProfRun, RanksThatRanTogetherAreOneRunAndEarlierOnesAreNot) {
  Prof({"run", "-o", "job", kHost, "Kernels", "old"}, {{"RANK", "2"}});
  const Words argv = {kProf, "run", "-o", "job", kHost, "WorkThenLinger"};
  Subprocess first(Command(argv, {{"RANK", "0"}}));
  Subprocess second(Command(argv, {{"RANK", "1"}}));
  ASSERT_TRUE(first.AwaitOutput("ready") && second.AwaitOutput("ready"));
  // A file's time moves in ticks of some milliseconds.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  first.Wait();
  second.Wait();
  EXPECT_EQ(Sum(Stats("job")["kernels"], "count"), 200);
  EXPECT_THAT(Prof({"stats", "job"}).err, HasSubstr("reading 2 of the 3 traces"));
}

TEST_F(ProfRun, ANameReadsBackWithItsSuffixOrBesideAFolderOfThatName) {
  Prof({"run", "-o", "out.prof.zst", kHost, "Kernels", "kernel"});
  std::filesystem::create_directory(folder_ / "out");
  EXPECT_EQ(Info("out.prof.zst")["complete"], true);
  EXPECT_EQ(Info("out")["complete"], true);
}

TEST_F(ProfRun, ForwardsSignalsOnce) {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1}) {
    Subprocess run(Command({kProf, "run", kHost, "CountsSignals"}));
    ASSERT_TRUE(run.AwaitOutput("ready"));
    kill(run.pid(), signal);
    ASSERT_TRUE(run.AwaitOutput("caught " + std::to_string(signal)));
    const Outcome outcome = run.Wait();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(Lines(outcome.out), SizeIs(2));
  }
}

TEST_F(ProfRun, LeavesTheTerminalToTheCommand) {
  const Outcome run = Exec({"python3", kSource + "/tests/e2e/programs/python/on_terminal.py", kProf,
                            "run", kHost, "CountsSignals"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_EQ(run.out, "interrupts: 1, status: 0\n");
}

TEST_F(ProfRun, TheDefaultNameWorksBesideTheProgramItself) {
  std::filesystem::copy_file(kHost, folder_ / "app");
  Prof({"run", "./app", "Kernels", "kernel"});
  EXPECT_EQ(CountOf(Stats("app")["kernels"], "kernel"), 10);
}

TEST_F(ProfRun, ForceOverwriteRemovesOnlyEarlierTracesOfThatName) {
  Prof({"run", "-o", "job", kHost, "Kernels", "old"});
  Prof({"run", "-o", "job2", kHost, "Kernels", "other"});
  WriteFile(folder_ / "job.1.prof.zst", "someone else's");
  Prof({"run", "-o", "job", "--force-overwrite=false", "true"});
  Prof({"run", "-o", "job", "--force-overwrite", "false"});
  EXPECT_THAT(Traces(), SizeIs(3));
  Prof({"run", "-o", "job", "--force-overwrite=true", kHost, "Kernels", "new"});
  EXPECT_THAT(Traces(), SizeIs(3));
  EXPECT_EQ(CountOf(Stats()["kernels"], "old"), 0);
  EXPECT_EQ(CountOf(Stats()["kernels"], "other"), 10);
}

TEST_F(ProfRun, TakesSwitchesBareOrWithAValue) {
  for (const Words& on : {Words{"--stats"}, Words{"--stats=true"}, Words{"--stats", "true"}}) {
    Words arguments = on;
    arguments.insert(arguments.begin(), "run");
    arguments.insert(arguments.end(), {kHost, "Kernels", "my_kernel"});
    EXPECT_THAT(Prof(arguments).out, HasSubstr("my_kernel"));
  }
  EXPECT_EQ(Prof({"run", "--stats=false", kHost, "Kernels", "my_kernel"}).out, "");
  Prof({"run", "-o", "memory", "--cuda-memory-usage=true", kHost, "TwoDevices"});
  EXPECT_THAT(Dump("allocation", "memory"), SizeIs(2));
}

TEST_F(ProfRun, RecordsOnlyTheChosenSources) {
  Prof({"run", "-o", "cuda", "--trace=cuda", kHost, "RangesAtExit"});
  Prof({"run", "-o", "nvtx", "--trace", "nvtx", kHost, "RangesAtExit"});
  EXPECT_FALSE(Info("cuda")["event_counts"].contains("range"));
  EXPECT_EQ(Info("cuda")["event_counts"]["kernel"], 1);
  EXPECT_EQ(Info("nvtx")["event_counts"], (Json{{"range", 2}}));
}

TEST_F(ProfRun, RefusesBadOptionsBeforeRunningAnything) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--stat", "did you mean --stats?"},  {"--stats=maybe", "not 'maybe'"},
      {"--trace=cuda,gl", "not 'cuda,gl'"}, {"--buffer-size=1K", "from 8M"},
      {"--delay=soon", "not 'soon'"},       {"--capture-range=step", "nvtx:NAME"},
      {"--output=%q", "% is followed by"}};
  for (const auto& [option, message] : cases) {
    const Outcome run = Prof({"run", option, "--", "echo", "ran"});
    EXPECT_EQ(run.status, 2) << option;
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  const Outcome unwritable = Prof({"run", "-o", "/dev/null/x", "echo", "ran"});
  EXPECT_EQ(unwritable.status, 1);
  EXPECT_EQ(unwritable.out, "");
}

}  // namespace
}  // namespace prof::test
