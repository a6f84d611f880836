#include <gmock/gmock.h>

#include "tests/store/samples.hpp"
#include "tests/support/scratch.hpp"

namespace fmha::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string changed(const std::string& change) { return sample_shape + ("," + change); }

Query query_for(const std::string& shape) { return {.problem = parse_problem_key(shape)}; }

struct MatchTest : testing::Test {
  Scratch scratch;
  Store store = Store::open_for_writing(scratch.path("fmha.db"));

  /// "exact 64", "nearest 64" or "miss", on which the database and the plain rule must agree.
  std::string answer(const Query& query) const {
    const auto describe = [](const std::optional<Match>& match) {
      if (!match) return std::string("miss");
      return std::string(name_of(match->kind)) + " " +
             std::to_string(match->result.config.at("tile_m"));
    };
    std::string found = describe(store.find(query));
    EXPECT_EQ(found, describe(find_match(store.all_winners(), query)));
    return found;
  }
};

TEST_F(MatchTest, IsExactElseNearestByRatio) {
  EXPECT_EQ(answer(query_for(sample_shape)), "miss");
  crown(store, {tuned(64, 50, changed("seqlen_q=1024"))});
  crown(store, {tuned(128, 50, changed("seqlen_q=4096"))});
  EXPECT_EQ(answer(query_for(sample_shape)), "exact 64");
  EXPECT_EQ(answer(query_for(changed("seqlen_q=2000"))), "nearest 64");
  EXPECT_EQ(answer(query_for(changed("seqlen_q=2100"))), "nearest 128");
  EXPECT_EQ(answer(query_for(changed("seqlen_q=4096,batch=1,heads=32,kv_heads=4"))), "nearest 128");
}

TEST_F(MatchTest, TheCountOfTilesMattersMoreThanALongLength) {
  crown(store, {tuned(256, 50, changed("batch=32,seqlen_q=512"))});
  crown(store, {tuned(128, 50, changed("batch=2,seqlen_q=1024"))});
  crown(store, {tuned(16, 50, changed("batch=2048,seqlen_q=1,seqlen_k=512"))});
  EXPECT_EQ(answer(query_for(changed("batch=4,seqlen_q=512"))), "nearest 128");
  EXPECT_EQ(answer(query_for(changed("batch=512,seqlen_q=4,seqlen_k=1024"))), "nearest 16");
}

TEST_F(MatchTest, NeverCrossesAKeyThatIsNoSize) {
  crown(store, {tuned(64)});
  for (const char* change :
       {"dtype=bf16", "head_dim=64", "head_dim_v=64", "mask=causal", "scale=1", "softcap=30",
        "sinks=true", "layout=bshd", "lse=true", "page_size=16", "seqlens_k=[1 2 3 4]"}) {
    EXPECT_EQ(answer(query_for(changed(change))), "miss") << change;
  }
  EXPECT_EQ(answer(query_for("op=swiglu,rows=4,features=8")), "miss");
}

TEST_F(MatchTest, FallsBackOverLayoutScaleLengthsPagesAndLseOnly) {
  const auto loose = [&](const std::string& change) {
    Query query = query_for(changed(change));
    query.takes_fallback = true;
    return answer(query);
  };
  crown(store, {tuned(64)});
  for (const char* change : {"scale=1", "layout=bshd", "lse=true", "page_size=16",
                             "seqlens_k=[1 2 3 4]", "layout=bshd,lse=true,batch=1"}) {
    EXPECT_EQ(loose(change), "fallback 64") << change;
  }
  for (const char* change :
       {"dtype=bf16", "head_dim=64", "mask=causal", "softcap=30", "sinks=true"}) {
    EXPECT_EQ(loose(change), "miss") << change;
  }
  // A winner with pages says nothing of a shape without, and a shape's own kind comes first.
  crown(store, {tuned(32, 50, changed("dtype=bf16,page_size=16"))});
  EXPECT_EQ(loose("dtype=bf16"), "miss");
  crown(store, {tuned(16, 50, changed("layout=bshd,seqlen_q=1"))});
  EXPECT_EQ(loose("layout=bshd"), "nearest 16");
}

TEST_F(MatchTest, GoesOnPastWinnersThatTheCallerRefuses) {
  crown(store, {tuned(64)});
  crown(store, {tuned(128, 50, changed("batch=64"))});
  crown(store, {tuned(32, 50, changed("batch=8"))});
  Query query = query_for(sample_shape);
  query.accepts = [](const Result& winner) { return winner.config.at("tile_m") != 64; };
  EXPECT_EQ(answer(query), "nearest 32");
}

TEST_F(MatchTest, OtherRaggedLengthsAreNearNotExact) {
  crown(store, {tuned(64, 50, changed("seqlens_k=[1 2 3 4]"))});
  EXPECT_EQ(answer(query_for(changed("seqlens_k=[4 3 2 1]"))), "nearest 64");
}

TEST_F(MatchTest, ATieDoesNotDependOnTheOrderOfTheWinners) {
  const Result below = tuned(64, 50, changed("batch=2"));
  const Result above = tuned(128, 50, changed("batch=8"));
  const auto winner_of = [](const std::vector<Result>& winners) {
    return find_match(winners, query_for(sample_shape)).value_or(Match{}).result;
  };
  EXPECT_EQ(winner_of({below, above}), below);
  EXPECT_EQ(winner_of({above, below}), below);
}

TEST_F(MatchTest, ColdFallsBackToWarmButNoOtherModesMix) {
  Query query = query_for(sample_shape);
  crown(store, {with(tuned(32, 50, changed("batch=8")), &Result::cache, CacheMode::cold)});
  EXPECT_EQ(answer(query), "miss");
  query.cache = CacheMode::cold;
  crown(store, {tuned(64)});
  EXPECT_EQ(answer(query), "exact 64");
  crown(store, {with(tuned(128), &Result::cache, CacheMode::cold)});
  EXPECT_EQ(answer(query), "exact 128");
  query.load = LoadMode::sustained;
  EXPECT_EQ(answer(query), "miss");
}

TEST_F(MatchTest, GivesTheOverallWinnerUnlessAFamilyIsNamed) {
  crown(store, {with(tuned(32), &Result::kernel, "cuda/mma"), tuned(64)});
  Query query = query_for(changed("batch=1"));
  EXPECT_EQ(answer(query), "nearest 32");
  query.family = "cuda/hopper";
  EXPECT_EQ(answer(query), "nearest 64");
}

TEST_F(MatchTest, SeveralDevicesNeedAName) {
  const DeviceId a100{"NVIDIA A100-SXM4-80GB", "sm_80", 108};
  crown(store, {tuned(64)});
  crown(store, {with(tuned(32), &Result::device, a100)});
  Query query = query_for(sample_shape);
  EXPECT_THAT([&] { answer(query); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("A100"), HasSubstr("H200"))));
  for (const auto& [name, expected] : {std::pair{"NVIDIA H200", "exact 64"},
                                       {"a100", "exact 32"},
                                       {"108 units", "exact 32"},
                                       {"A10", "miss"}}) {
    query.device_name = name;
    EXPECT_EQ(answer(query), expected) << name;
  }
  query.device = a100;
  EXPECT_EQ(answer(query), "exact 32");
  query.device->units = 54;
  EXPECT_EQ(answer(query), "miss");
}

TEST(FindMatch, PassesOverRowsThatCannotWin) {
  const std::vector rows{failed(tuned(16)), with(tuned(32), &Result::baseline, true),
                         with(tuned(64), &Result::origin, Origin::inputs)};
  EXPECT_FALSE(find_match(rows, query_for(sample_shape)));
}

}  // namespace
}  // namespace fmha::test
