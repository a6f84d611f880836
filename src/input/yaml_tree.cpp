#include "input/yaml_tree.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "input/limits.hpp"
#include "input/refusal.hpp"
#include "input/words.hpp"

namespace fmha::input {
namespace {

using Kind = Tree::Kind;
using YAML::anchor_t;
using YAML::Mark;

std::int64_t size_of(const Tree& node) {
  std::int64_t size = 1 + std::ssize(node.text);
  for (const Tree& item : node.items) size += size_of(item);
  for (const Entry& entry : node.entries) size += std::ssize(entry.key) + size_of(entry.value);
  return size;
}

/// Replaces `<<: *other` by those entries of the other maps that this one lacks.
void resolve_merge_key(Tree& map) {
  std::vector<Tree> bases = maps_of(take(map, "<<"), "a map to merge", "<<: *name");
  for (Tree& base : bases) {
    std::set<std::string> present;
    for (const Entry& entry : map.entries) present.insert(fold(entry.key));
    for (Entry& entry : base.entries) {
      if (!present.contains(fold(entry.key))) map.entries.push_back(std::move(entry));
    }
  }
}

/// Builds the tree from the parser's events, so that a limit stops the parse as it is crossed.
class TreeBuilder final : public YAML::EventHandler {
 public:
  [[nodiscard]] Tree take_root() { return std::move(root_); }

  void OnDocumentStart(const Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents for ever.
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "unexpected character");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const Mark& mark, anchor_t anchor) override {
    // The mark of a value that is left out is that of whatever follows it.
    const Tree* key = open_.empty() || !open_.back().key ? nullptr : &*open_.back().key;
    add({.line = key != nullptr ? key->line : mark.line + 1}, anchor);
  }
  void OnScalar(const Mark& mark, const std::string& /*tag*/, anchor_t anchor,
                const std::string& text) override {
    add({.line = mark.line + 1, .text = text}, anchor);
  }
  void OnAlias(const Mark& mark, anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      throw Refusal(mark.line + 1, "this alias is inside what it stands for; remove it");
    }
    aliased_size_ += size_of(found->second);
    if (aliased_size_ > limits::aliased_size) {
      throw Refusal(mark.line + 1, fmt::format("aliases stand for more than the limit of {} values "
                                               "and characters; use fewer of them",
                                               limits::aliased_size));
    }
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const Mark& mark, const std::string& /*tag*/, anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, anchor);
  }
  void OnMapStart(const Mark& mark, const std::string& /*tag*/, anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    resolve_merge_key(open_.back().node);
    close();
  }

 private:
  struct Open {
    Tree node;
    anchor_t anchor;
    std::optional<Tree> key;  ///< In a map, the key that waits for its value.
  };

  void open(Kind kind, const Mark& mark, anchor_t anchor) {
    if (std::ssize(open_) == limits::nesting) refuse_nesting(mark.line + 1);
    open_.push_back({{.kind = kind, .line = mark.line + 1}, anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.node), closed.anchor);
  }

  void add(Tree node, anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = node;
    if (open_.empty()) {
      set_root(std::move(node));
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Kind::list || parent.key) limit_values(++values_, node.line);
    if (parent.node.kind == Kind::list) {
      parent.node.items.push_back(std::move(node));
    } else if (parent.key) {
      parent.node.entries.push_back({parent.key->text, parent.key->line, std::move(node)});
      parent.key.reset();
    } else if (node.kind == Kind::scalar) {
      parent.key = std::move(node);
    } else {
      throw Refusal(node.line, "a list or a map stands in place of a key; check the brackets");
    }
  }

  void set_root(Tree node) {
    if (node.is_null()) return;
    if (!root_.is_null()) {
      throw Refusal(node.line, "a second document starts here; join the two into one list");
    }
    root_ = std::move(node);
  }

  Tree root_;
  std::vector<Open> open_;
  std::map<anchor_t, Tree> anchored_;
  std::int64_t values_ = 0;
  std::int64_t aliased_size_ = 0;
  int document_start_ = -1;
};

}  // namespace

void refuse_nesting(int line) {
  throw Refusal(line, fmt::format("nested deeper than the limit of {} levels; check the brackets",
                                  limits::nesting));
}

Tree build_yaml_tree(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  TreeBuilder builder;
  while (parser.HandleNextDocument(builder)) {
  }
  return builder.take_root();
}

}  // namespace fmha::input
