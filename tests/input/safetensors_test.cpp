#include "input/safetensors.hpp"

#include <gmock/gmock.h>

#include "tests/input/refused.hpp"
#include "tests/support/scratch.hpp"

namespace fmha {
namespace {

using namespace std::string_literals;
using test::Fault;
using testing::HasSubstr;

std::string file_of(const std::string& header, const std::string& data) {
  std::string size;
  for (int i = 0; i < 8; ++i) size += static_cast<char>(header.size() >> (8 * i));
  return size + header + data;
}

std::string entry(const std::string& name, const std::string& offsets,
                  const std::string& dtype = "F16", const std::string& shape = "1,1,1,2") {
  return '"' + name + R"(":{"data_offsets":[)" + offsets + R"(],"dtype":")" + dtype +
         R"(","shape":[)" + shape + "]}";
}

/// The tensors q, k, v, o, sinks and lse of a tiny problem, four bytes each.
class Safetensors : public testing::Test {
 protected:
  Safetensors() {
    for (std::string& bytes : memory) data.push_back(reinterpret_cast<std::byte*>(bytes.data()));
  }

  std::string read(const std::string& bytes) {
    return test::refusal_of([&] { read_input_tensors(scratch.write("f", bytes), specs, data); });
  }
  std::string write(const std::string& path) {
    return test::refusal_of([&] { write_output_tensors(path, specs, data); });
  }

  /// A file whose last tensor is described by `q`.
  static std::string with_q(const std::string& q, const std::string& data = "VVVVKKKKSSSSQQQQ") {
    return file_of(R"({"__metadata__":{"a":"b"},)" + entry("k", "4,8") + "," + entry("v", "0,4") +
                       "," + entry("sinks", "8,12", "F32", "1") + "," + q + "}  ",
                   data);
  }

  test::Scratch scratch;
  std::vector<TensorSpec> specs =
      tensors_of(canonical({.heads = 1, .seqlen_q = 1, .head_dim = 2, .sinks = true, .lse = true}));
  std::vector<std::string> memory{"qqqq", "kkkk", "vvvv", "oooo", "ssss", "llll"};
  std::vector<std::byte*> data;
};

TEST_F(Safetensors, FillsInputsByNameAndIgnoresOtherTensors) {
  EXPECT_EQ(read(with_q(entry("q", "12,16") + "," + entry("o", "16,20"), "VVVVKKKKSSSSQQQQOOOO")),
            "accepted");
  EXPECT_THAT(memory, testing::ElementsAre("QQQQ", "KKKK", "VVVV", "oooo", "SSSS", "llll"));
}

TEST_F(Safetensors, RefusesAFileCutAtAnyByte) {
  const std::string whole = with_q(entry("q", "12,16"));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(read(whole.substr(0, size)), HasSubstr("f: the file is truncated")) << size;
  }
}

TEST_F(Safetensors, RefusalsNameTheCause) {
  const std::string q = entry("q", "12,16");
  const std::string twice = q + "," + q;
  std::string crowd = q;
  for (int i = 0; i < 4096; ++i) crowd += "," + entry(std::to_string(i), "0,0");
  for (const Fault& fault : std::vector<Fault>{
           {with_q(entry("query", "12,16")), "no tensor is named 'q' (found: 'k', 'query',"},
           {with_q(entry("q", "12,16", "BF16")), "'q' has dtype 'BF16', but the shape needs F16"},
           {with_q(entry("q", "12,16", "F16", "1,2")), "[1 2], but the shape needs [1 1 1 2]"},
           {with_q(entry("q", "12,14"), "VVVVKKKKSSSSQQ"), "'q' has 2 bytes, but its sizes need 4"},
           {with_q(entry("q", "10,14")), "tensors 'sinks' and 'q' overlap"},
           {with_q(entry("q", "14,16")), "a gap before tensor 'q'"},
           {with_q(q) + "x", "1 bytes at the end belong to no tensor"},
           {with_q(entry("q", "16,12")), "'q' has no valid data_offsets"},
           {with_q(entry("q", "12,18446744073709551615")), "'q' has no valid data_offsets"},
           {with_q(entry("q", "12,16", "F16", "-2")), "'q' has no valid shape"},
           {with_q(R"("q":1)"), "'q' has no valid dtype"},
           {with_q(twice), "two tensors named 'q'"},
           {with_q(crowd), "more tensors than the limit of 4096"},
           {file_of("{", ""), "it is not a JSON object"},
           {file_of(std::string(1000, '['), ""), "nested too deeply"},
           {"\x93NUMPY and so on",
            "no safetensors file, or its header is above the limit of 4 MiB"},
           {with_q(q, "VVVVKK\x01\x7eSSSSQQQQ"), "k[0, 0, 0, 1] is NaN"},
           {with_q(q, "VVVVKKKK\0\0\x80\xffQQQQ"s), "sinks[0] is infinite"}}) {
    EXPECT_THAT(read(fault.text), HasSubstr(fault.message));
  }
}

TEST_F(Safetensors, WritesOutputsAlignedAndReplacesTheOldFile) {
  EXPECT_EQ(write(scratch.write("out", "old")), "accepted");
  std::string header = "{" + entry("lse", "0,4", "F32", "1,1,1") + "," + entry("o", "4,8") + "}";
  while (header.size() % 8 != 0) header += ' ';
  EXPECT_EQ(scratch.read("out"), file_of(header, "lllloooo"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path("")), {}), 1);
}

TEST_F(Safetensors, UnusablePathsAreRefused) {
  EXPECT_THAT(write(scratch.path("none/out")), HasSubstr("out: cannot write it: No such file"));
  EXPECT_THAT(write(scratch.path("")), HasSubstr("this is a folder"));
  EXPECT_THAT(test::refusal_of([&] { read_input_tensors(scratch.path("none"), specs, data); }),
              HasSubstr("none: cannot read it: No such file"));
}

}  // namespace
}  // namespace fmha
