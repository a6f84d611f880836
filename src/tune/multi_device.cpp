#include "tune/multi_device.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "trial/work.hpp"

namespace fmha {
namespace {

using Model = std::vector<const Conditions*>;

std::vector<Model> by_model(std::span<const Conditions> devices) {
  std::vector<Model> models;
  for (const Conditions& each : devices) {
    const auto own = std::find_if(models.begin(), models.end(), [&](const Model& model) {
      return model.front()->device.id == each.device.id;
    });
    (own != models.end() ? *own : models.emplace_back()).push_back(&each);
  }
  return models;
}

/// One device's shapes, and where their outcomes go.
struct Share {
  std::vector<Shape> shapes;
  std::vector<std::size_t> places;
  std::future<std::vector<Outcome>> outcomes;
};

}  // namespace

std::vector<Outcome> sweep_on_all(std::span<const Shape> shapes,
                                  std::span<const Conditions> devices, const Search& search,
                                  Services services, bool keep_rows) {
  std::deque<Share> shares;
  std::size_t places = 0;
  for (const Model& model : by_model(devices)) {
    const std::vector<int> parts = split_by_work(shapes, static_cast<int>(model.size()));
    for (int part = 0; part < std::ssize(model); ++part) {
      Share& share = shares.emplace_back();
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        if (parts[i] != part) continue;
        share.shapes.push_back(shapes[i]);
        share.places.push_back(places + i);
      }
      share.outcomes = std::async(std::launch::async, sweep, std::span(share.shapes),
                                  std::cref(*model[part]), std::cref(search), services, keep_rows);
    }
    places += shapes.size();
  }
  std::vector<Outcome> outcomes(places);
  for (Share& share : shares) {
    auto place = share.places.begin();
    for (Outcome& outcome : share.outcomes.get()) outcomes[*place++] = std::move(outcome);
  }
  return outcomes;
}

}  // namespace fmha
