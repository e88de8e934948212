#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using ::testing::ElementsAre;

class ApiOnly : public EndToEnd {
 protected:
  // Runs a command on a machine with no sign of WSL2 but those that `setup` adds.
  Outcome OnMachine(const std::string& release, const std::string& setup, const Words& argv) {
    WriteFile(folder_ / "osrelease", release + "\n");
    return Exec(InMountNamespace(
        "mount -t tmpfs none /run; mount --bind osrelease /proc/sys/kernel/osrelease\n"
        "mkdir -p dev; touch dev/null; mount --bind /dev/null dev/null; mount --rbind dev /dev\n" +
            setup,
        argv));
  }

  Json Check(const Outcome& doctor, const std::string& name) {
    const Json checks = Json::parse(doctor.out)["checks"];
    for (const Json& check : checks) {
      if (check["check"] == name) return check;
    }
    return {};
  }

  const Words doctor_ = {kProf, "doctor", "--format", "json"};
};

TEST_F(ApiOnly, IsChosenOnEachSignOfWsl2AndOnNoOther) {
  if (!CanMount()) GTEST_SKIP() << "needs a mount namespace";
  struct Machine {
    std::string release, setup, sign;
  };
  for (const Machine& machine :
       std::vector<Machine>{{"5.15.167.4-microsoft-standard-WSL2", "", "WSL2"},
                            {"4.19.128-microsoft-standard", "", "microsoft-standard"},
                            {"6.6.0-custom", "mkdir /run/WSL", "/run/WSL"},
                            {"6.6.0-custom", "touch /dev/dxg", "/dev/dxg"},
                            {"5.4.0-microsoft-azure", "rm -f /dev/dxg", ""}}) {
    SCOPED_TRACE(machine.release + " " + machine.setup);
    const Outcome run = OnMachine(machine.release, machine.setup,
                                  {"env", "LD_PRELOAD=" + kLibrary, "LIBPROF_OUTPUT=t",
                                   "LIBPROF_FORCE_OVERWRITE=1", kHost, "Kernels", "kernel"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(CountOf(Stats("t")["launches"], "kernel"), 10);
    EXPECT_EQ(Info("t")["mode"], machine.sign.empty() ? "full" : "api");
    if (machine.sign.empty()) continue;
    EXPECT_THAT(Lines(run.err), ElementsAre(HasSubstr("WSL2")));
    EXPECT_THAT(Info("t")["mode_reason"], HasSubstr(machine.sign));
    EXPECT_THAT(Stats("t")["kernels"], IsEmpty());
  }
}

TEST_F(ApiOnly, ModeFullTracesTheGpuOnWsl2AndTheDoctorSuggestsIt) {
  if (!CanMount()) GTEST_SKIP() << "needs a mount namespace";
  OnMachine("WSL2", "", {kProf, "run", "--mode", "full", "-o", "t", kHost, "Kernels", "kernel"});
  EXPECT_EQ(CountOf(Stats("t")["kernels"], "kernel"), 10);
  EXPECT_THAT(Check(OnMachine("WSL2", "", doctor_), "platform")["remedy"],
              HasSubstr("--mode full"));
}

TEST_F(ApiOnly, KeepsLaunchArgumentsCopiesSyncsAndRangesWithGpuTimesUnknown) {
  const Outcome run = Record({kBuild + "/tests/bin/sim/workload"}, {{"LIBPROF_MODE", "api"}});
  EXPECT_EQ(run.err, "");
  const Json truth = Json::parse(run.out);
  const Json stats = Stats();
  const Json launch = RowNamed(stats["launches"], "void demo::Increment<float, 1>(float*)");
  EXPECT_EQ(launch["count"], 2000);
  EXPECT_EQ(launch["grid"], "3x2x1");
  EXPECT_EQ(launch["block"], "128x1x1");
  EXPECT_EQ(launch["dynamic_shared_bytes"], 256);
  // One for each thread's stream.
  EXPECT_EQ(launch["configurations"], 4);
  EXPECT_EQ(launch["queue_mean_ns"], nullptr);
  EXPECT_EQ(Sum(stats["launches"], "launch_total_ns"),
            RowNamed(stats["api"], "cudaLaunchKernel")["total_ns"]);
  for (const auto& direction : truth["bytes"]["memcpy"].items()) {
    EXPECT_EQ(RowNamed(stats["memcpy"], direction.key())["bytes"], direction.value());
    EXPECT_EQ(RowNamed(stats["memcpy"], direction.key())["total_ns"], nullptr);
  }
  EXPECT_EQ(Sum(stats["memset"], "bytes"), 1 << 20);
  EXPECT_GT(RowNamed(stats["sync"], "Event Synchronize")["total_ns"], 0);
  EXPECT_EQ(CountOf(stats["nvtx"], "worker"), 4);
  EXPECT_THAT(stats["gpu"], IsEmpty());
  EXPECT_EQ(Info()["complete"], true);
  const Outcome table = Prof({"stats", "."});
  EXPECT_THAT(table.err, HasSubstr("API-only mode"));
  EXPECT_THAT(table.out, HasSubstr("Launches"));
}

TEST_F(ApiOnly, WorksOutDirectionsThatACallDoesNotState) {
  Record({kHost, "CopiesOfNoStatedDirection"}, {{"LIBPROF_MODE", "api"}});
  const Json copies = Stats()["memcpy"];
  EXPECT_EQ(RowNamed(copies, "Host-to-Device")["bytes"], 100);
  EXPECT_EQ(RowNamed(copies, "Device-to-Host")["bytes"], 20);
  EXPECT_EQ(RowNamed(copies, "Device-to-Device")["bytes"], 3);
}

TEST_F(ApiOnly, IsTheFallbackWhenKernelsCannotBeTraced) {
  const Outcome run = Record({kHost, "Kernels", "kernel"}, {{"SIMGPU_FAIL", "kernels=33"}});
  EXPECT_THAT(Lines(run.err), ElementsAre(HasSubstr("API calls and NVTX only")));
  EXPECT_THAT(Info()["mode_reason"], HasSubstr("(33)"));
  EXPECT_EQ(CountOf(Stats()["launches"], "kernel"), 10);
}

TEST_F(ApiOnly, NvtxRemainsWhenCuptiIsMissingOrHeld) {
  EXPECT_THAT(
      Record({kHost, "RangesAtExit"}, {{"LIBPROF_CUPTI", "/absent"}, {"LIBPROF_OUTPUT", "missing"}})
          .err,
      HasSubstr("only NVTX is recorded"));
  EXPECT_EQ(Info("missing")["event_counts"], (Json{{"range", 2}}));
  Record({kHost, "AnotherToolHoldsCupti"}, {{"LIBPROF_OUTPUT", "held"}});
  EXPECT_EQ(Info("held")["mode_reason"], "CUPTI is held by CUPTI for rival");
  EXPECT_EQ(Info("held")["event_counts"], (Json{{"range", 1}}));
}

TEST_F(ApiOnly, SilentlyLostKernelsAreNoticedAndTheGpuIsNotCalledIdle) {
  Record({kHost, "Kernels", "kernel"}, {{"SIMGPU_LOSE_GPU_RECORDS", "1"}});
  const Outcome run = Prof({"stats", ".", "--report", "gpu,kernels"}, {{"COLUMNS", "200"}});
  EXPECT_THAT(run.err, HasSubstr("10 launches have no GPU record"));
  EXPECT_THAT(run.out, HasSubstr("does not mean that the GPU was idle"));
}

TEST_F(ApiOnly, TheDoctorPassesAWorkingMachine) {
  const Outcome doctor = Exec(doctor_);
  EXPECT_THAT(Check(doctor, "driver")["detail"], HasSubstr("Simulated GPU"));
  EXPECT_THAT(Check(doctor, "cupti")["detail"], HasSubstr("sim/libcupti.so.13"));
  for (const char* name : {"library", "driver", "cupti", "tracing"})
    EXPECT_EQ(Check(doctor, name)["status"], "ok") << name;
  EXPECT_THAT(Traces(), IsEmpty());
}

TEST_F(ApiOnly, TheDoctorNamesEachFaultWithARemedy) {
  struct Case {
    Variables variables;
    std::string check, detail;
  };
  for (const Case& fault :
       std::vector<Case>{{{{"SIMGPU_DEVICES", "0"}}, "driver", "cuInit failed with 100"},
                         {{{"LIBPROF_CUPTI", "/absent"}}, "cupti", "/absent/libcupti.so.13"},
                         {{{"SIMGPU_FAIL", "cuptiSubscribe*=15"}}, "tracing", "(15)"},
                         {{{"SIMGPU_FAIL", "kernels=33"}}, "tracing", "(33)"},
                         {{{"SIMGPU_REAL_CUPTI", "/absent"}}, "tracing", "crashed"},
                         {{{"NVTX_INJECTION64_PATH", "/x/tool.so"}}, "conflicts", "/x/tool.so"}}) {
    const Outcome doctor = Exec(doctor_, fault.variables);
    EXPECT_EQ(doctor.status, 0);
    EXPECT_THAT(Check(doctor, fault.check)["detail"], HasSubstr(fault.detail));
    EXPECT_TRUE(Check(doctor, fault.check)["remedy"].is_string()) << fault.detail;
  }
}

TEST_F(ApiOnly, TheDoctorReadsCounterPermission) {
  if (!CanMount()) GTEST_SKIP() << "needs a mount namespace";
  const auto with = [&](const std::string& admin_only) {
    Words argv = {"setpriv", "--bounding-set=-all", "--inh-caps=-all"};
    argv.insert(argv.end(), doctor_.begin(), doctor_.end());
    return Check(
        Exec(InMountNamespace("mount -t tmpfs none /proc/driver; mkdir /proc/driver/nvidia\n"
                              "echo 'RmProfilingAdminOnly: " +
                                  admin_only + "' >/proc/driver/nvidia/params",
                              argv)),
        "counters");
  };
  EXPECT_EQ(with("0")["status"], "ok");
  EXPECT_THAT(with("1")["remedy"], HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
}

}  // namespace
}  // namespace prof::test
