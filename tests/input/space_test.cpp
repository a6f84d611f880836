#include "input/space.hpp"

#include <gmock/gmock.h>

#include <set>

#include "tests/input/refused.hpp"
#include "tests/problem/properties.hpp"
#include "tests/support/scratch.hpp"

namespace fmha {
namespace {

using test::Fault;
using test::refusal_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const FamilyParameters tiled{"a/tiled", {"tile_m", "tile_n", "occupancy"}};
const FamilyParameters split{"a/split", {"tile_n", "splits"}};
const FamilyParameters plain{"a/plain", {}};

Space read(const std::string& text) {
  return Space::read(test::Scratch().write("s.yaml", text), {tiled, split, plain});
}

std::vector<std::string> points(const Space& space, const FamilyParameters& family,
                                const std::string& problem = "heads=1,seqlen_q=8,head_dim=64") {
  std::vector<std::string> texts;
  for (const Config& config : space.points(family, parse_problem_key(problem))) {
    texts.push_back(config_text(config));
  }
  return texts;
}

TEST(Space, BlockWithoutKernelIsForFamiliesThatShareAParameter) {
  const Space space = read("tile_n: [128, 64]\nTile M: [1, '2.0']\n");
  EXPECT_THAT(points(space, tiled), ElementsAre("tile_m=1,tile_n=128", "tile_m=2,tile_n=128",
                                                "tile_m=1,tile_n=64", "tile_m=2,tile_n=64"));
  EXPECT_THAT(points(space, split), ElementsAre("tile_n=128", "tile_n=64"));
  EXPECT_THAT(points(space, plain), IsEmpty());
}

TEST(Space, BlockWithKernelIsForThoseFamiliesOnly) {
  const Space space = read(
      "spaces:\n"
      "- {kernel: a/split, tile_n: [1, 2]}\n"
      "- {kernel: [a/split, A/Tiled], tile_n: [2, 0]}\n"
      "- {kernel: a/plain}\n");
  EXPECT_THAT(points(space, split), ElementsAre("tile_n=1", "tile_n=2", "tile_n=0"));
  EXPECT_THAT(points(space, tiled), ElementsAre("tile_n=2", "tile_n=0"));
  EXPECT_THAT(points(space, plain), ElementsAre(""));
}

TEST(Space, WhenLimitsABlockToMatchingProblems) {
  const Space space = read(
      "- {when: {hdim: [64, 128], causal: true}, tile_m: 1}\n"
      "- {when: {mask: none, window: none}, tile_m: 2}\n"
      "- {when: {seqlen: 8}, tile_m: 3}\n");
  const std::string base = "heads=1,seqlen_q=8,";
  EXPECT_THAT(points(space, tiled, base + "head_dim=64"), ElementsAre("tile_m=2", "tile_m=3"));
  EXPECT_THAT(points(space, tiled, base + "head_dim=128,mask=causal,seqlen_k=9"),
              ElementsAre("tile_m=1"));
  EXPECT_THAT(points(space, tiled, base + "head_dim=32,mask=causal"), ElementsAre("tile_m=3"));
  EXPECT_THAT(points(space, tiled, "op=swiglu,rows=1,features=8"), IsEmpty());
}

TEST(Space, HoldsEachCombinationOfRandomListsOnce) {
  test::check_property([] {
    std::string text;
    std::vector<std::vector<std::int64_t>> lists;
    for (const std::string& name : tiled.parameters) {
      text += name + ":\n";
      for (std::int64_t& value : lists.emplace_back(test::pick(1, 4))) {
        value = test::pick(-1, 4);
        text += "- " + std::to_string(value) + "\n";
      }
    }
    std::set<Config> expected;
    for (const std::int64_t m : lists[0]) {
      for (const std::int64_t n : lists[1]) {
        for (const std::int64_t o : lists[2]) {
          expected.insert({{"tile_m", m}, {"tile_n", n}, {"occupancy", o}});
        }
      }
    }
    const std::vector<Config> found = read(text).points(tiled, test::pick_attention());
    RC_ASSERT(std::is_permutation(found.begin(), found.end(), expected.begin(), expected.end()));
  });
}

TEST(Space, FaultsNameTheLineAndTheFix) {
  const std::string many = "[" + test::repeat("1,", 47) + "]";
  const std::string block = "- {tile_m: " + many + ", tile_n: " + many + "}\n";
  for (const Fault& fault : std::vector<Fault>{
           {"tile_m: 1\nocupancy: 2", ":2: unknown parameter 'ocupancy'; did you mean 'occupancy'"},
           {"kernel: a/split\noccupancy: 2",
            ":2: unknown parameter 'occupancy'; use one of tile_n"},
           {"kernel: a/tild", ":1: unknown kernel 'a/tild'; did you mean 'a/tiled'?"},
           {"tile_m: 1\nTILE_M: 2", ":2: 'TILE_M' is given twice"},
           {"tile_m:\n- 1\n- 1.5", ":3: tile_m ('1.5') is not a whole number"},
           {"tile_m:\ntile_n: 1", ":1: tile_m ('') is not a whole number"},
           {"tile_m: []", ":1: tile_m is an empty list"},
           {"tile_m: 1\nwhen: {head_dm: 8}", ":2: unknown key 'head_dm'"},
           {"tile_m: 1\nwhen: causal", ":2: when takes shape keys"},
           {"when: {head_dim: 8}", ":1: this block has neither a kernel nor a parameter"},
           {"spaces: [{tile_m: 1}]\ntile_n: 1", ":2: 'tile_n' is outside spaces"},
           {"space: [{tile_m: 1}]", ":1: unknown section 'space'; did you mean 'spaces'?"},
           {"spaces:", ": the space is empty"},
           {test::repeat(block, 46), ":46: this takes the configs above the limit of 100000"}}) {
    EXPECT_THAT(refusal_of([&] { return read(fault.text); }), HasSubstr("s.yaml" + fault.message));
  }
}

TEST(Space, ShippedNamesResolve) {
  EXPECT_EQ(points(Space::read("tiles", {tiled}), tiled).size(), 27);
  EXPECT_THAT(refusal_of([] { return Space::read("tile", {}); }),
              testing::MatchesRegex("tile: no such file.*default.*tiles.*"));
}

TEST(ConfigArgument, ReadsNamesAndWholeNumbers) {
  EXPECT_EQ(parse_config_argument("Tile-M=128, splits = 0"),
            (Config{{"splits", 0}, {"tile_m", 128}}));
  EXPECT_THAT(parse_config_argument(""), IsEmpty());
  for (const Fault& fault : std::vector<Fault>{{"a=1,A=2", "'A' is given twice"},
                                               {"a=x", "a ('x') is not a whole number"},
                                               {"a=[1,2]", "a ('[1,2]') is a list"},
                                               {"=1", "a value has no name"}}) {
    EXPECT_THAT(refusal_of([&] { return parse_config_argument(fault.text); }),
                HasSubstr("--config '" + fault.text + "': " + fault.message));
  }
}

}  // namespace
}  // namespace fmha
