#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using Reading = EndToEnd;

const std::string kVersion1 = kSource + "/tests/compat/format1.prof.zst";

TEST_F(Reading, EveryCommandHasHelpWithAnExample) {
  for (const std::string command : {"run", "info", "stats", "analyze", "report", "diff", "query",
                                    "export", "dump", "doctor", "ctl", "collect"}) {
    const Outcome help = Prof({command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  prof " + command));
    EXPECT_THAT(Prof({"--help"}).out, HasSubstr("  " + command + " "));
  }
}

TEST_F(Reading, UsageErrorsExitWith2) {
  for (const Words& arguments : {Words{}, Words{"stat"}, Words{"stats"}, Words{"run"},
                                 Words{"stats", kVersion1, "--format", "xml"},
                                 Words{"stats", kVersion1, "--report", "kernel"}}) {
    const Outcome run = Prof(arguments);
    EXPECT_EQ(run.status, 2) << run.err;
    EXPECT_EQ(run.out, "");
  }
}

TEST_F(Reading, UnusableFilesGetOneLineThatNamesTheCause) {
  WriteFile(folder_ / "empty", "");
  WriteFile(folder_ / "text", "This is not a trace, however long it may go on.\n");
  WriteFile(folder_ / "cut", ReadFile(kVersion1).substr(0, 30));
  WriteFile(folder_ / "cut.sqlite", std::string("SQLite format 3\0", 16) + std::string(50, 'x'));
  std::filesystem::create_directory(folder_ / "folder");
  // A Trace whose one chunk has format_version 7 and min_reader_version 7.
  WriteFile(folder_ / "chunk", "\x0a\x04\x08\x07\x10\x07");
  Exec({"zstd", "-q", "--check", "chunk"});
  const std::string frame = ReadFile(folder_ / "chunk.zst");
  WriteFile(folder_ / "newer", ReadFile(kVersion1).substr(0, 16) + static_cast<char>(frame.size()) +
                                   std::string(3, '\0') + frame);

  const std::map<std::string, std::string> causes = {
      {"missing", "No such file"}, {"empty", "empty"},         {"text", "not a libprof trace"},
      {"cut", "ends inside"},      {"cut.sqlite", "damaged"},  {"folder", "no traces"},
      {"newer", "newer libprof"},  {"chunk.zst", "zstd file"}, {kProf, "not a libprof trace"}};
  for (const auto& [file, cause] : causes) {
    for (const char* command : {"info", "stats", "dump"}) {
      const Outcome run = Prof({command, file});
      EXPECT_EQ(run.status, 1) << file;
      EXPECT_EQ(run.out, "");
      EXPECT_THAT(Lines(run.err), ::testing::ElementsAre(
                                      ::testing::AllOf(HasSubstr(file + ": "), HasSubstr(cause))));
    }
  }
}

TEST_F(Reading, ACutTraceIsReadInPartWithAWarning) {
  const std::string whole = ReadFile(kVersion1);
  WriteFile(folder_ / "cut", whole.substr(0, whole.size() - 10));
  const Outcome run = Prof({"stats", "cut"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("warning: incomplete data"));
  EXPECT_EQ(Info("cut")["complete"], false);
}

TEST_F(Reading, ACopyOfATraceDoesNotCountTwice) {
  for (const char* name : {"a.prof.zst", "b.prof.zst"})
    WriteFile(folder_ / name, ReadFile(kVersion1));
  EXPECT_EQ(Stats(), Stats(kVersion1));
}

// tests/compat/README.md says how the file was made.
TEST_F(Reading, Format1OpensWhole) {
  const Json expected = Json::parse(ReadFile(kSource + "/tests/compat/format1.json"));
  const Json info = Info(kVersion1);
  EXPECT_EQ(info["complete"], true);
  EXPECT_EQ(info["event_counts"], expected["event_counts"]);
  const Json stats = Stats(kVersion1);
  for (const auto& report : expected["reports"].items()) {
    for (const Json& row : report.value()) {
      const Json found = RowNamed(stats[report.key()], row["name"]);
      for (const auto& cell : row.items()) EXPECT_EQ(found[cell.key()], cell.value()) << row;
    }
  }
}

TEST_F(Reading, CsvHasTheContractsColumnsEvenWhenEmpty) {
  Record({kHost, "NamedRanges", "a"});
  const std::string stats = "count,total_ns,percent,mean_ns,median_ns,min_ns,max_ns,stddev_ns";
  const std::map<std::string, std::string> headers = {{"kernels", "name," + stats},
                                                      {"api", "name," + stats},
                                                      {"memcpy", "name,bytes," + stats},
                                                      {"memset", "name,bytes," + stats},
                                                      {"sync", "name," + stats},
                                                      {"nvtx", "name," + stats},
                                                      {"gpu", "pid,device,name,busy_ns,span_ns"}};
  for (const auto& [report, header] : headers) {
    EXPECT_THAT(Lines(Prof({"stats", ".", "--report", report, "--format", "csv"}).out).at(0),
                ::testing::StartsWith(header));
  }
}

TEST_F(Reading, GroupsRangesThatDifferOnlyInACounterUnlessAskedNotTo) {
  Record({kHost, "NamedRanges", "IO 190", "IO 200"});
  EXPECT_EQ(CountOf(Stats()["nvtx"], "IO #"), 2);
  EXPECT_THAT(Prof({"stats", ".", "--exact-names"}).out, HasSubstr("IO 190"));
}

TEST_F(Reading, UsersTextStaysTextInEveryOutput) {
  Record({kHost, "NamedRanges", "\x1b[2Jclear", "two\nlines, \"quoted\"", "=1+1", "bad\xff"});
  for (const Words& arguments :
       {Words{"stats", "."}, Words{"stats", ".", "--format", "json"}, Words{"dump", "."}}) {
    const std::string out = Prof(arguments).out;
    EXPECT_THAT(out, HasSubstr("[2Jclear"));
    EXPECT_EQ(out.find_first_of("\x1b\xff"), std::string::npos);
    EXPECT_THAT(out, Not(HasSubstr("two\n")));
  }
  WriteFile(folder_ / "out.csv", Prof({"stats", ".", "--report", "nvtx", "--format", "csv"}).out);
  const Outcome names = Exec({"python3", "-c",
                              "import csv, json; print(json.dumps(sorted(r['name'] for r in "
                              "csv.DictReader(open('out.csv', newline='')))))"});
  EXPECT_EQ(Json::parse(names.out),
            (Json{"\x1b[2Jclear", "'=1+1", "bad\\xff", "two\nlines, \"quoted\""}));
}

TEST_F(Reading, FailsWhenItsOutputCannotBeWritten) {
  const Outcome run = Exec({"sh", "-c", R"("$0" stats "$1" >/dev/full)", kProf, kVersion1});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("No space left"));
}

}  // namespace
}  // namespace prof::test
