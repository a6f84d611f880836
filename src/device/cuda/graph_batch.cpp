#include "device/cuda/graph_batch.hpp"

#include "device/failure.hpp"

namespace fmha::cuda {

GraphBatch::GraphBatch(Handle stream, const std::function<void(int)>& launch, int calls)
    : stream_(stream),
      start_(driver().make_event(0)),
      stop_(driver().make_event(0)),
      graph_(nullptr, driver().graph_exec_destroy) {
  constexpr int thread_local_capture = 1;
  constexpr unsigned record_in_graph = 1;
  const Driver& api = driver();
  check(api.capture_begin(stream, thread_local_capture), "capturing a graph");
  launch(-1);
  check(api.event_record(start_.get(), stream, record_in_graph), "recording an event");
  for (int call = 0; call < calls; ++call) launch(call);
  check(api.event_record(stop_.get(), stream, record_in_graph), "recording an event");
  Handle handle = nullptr;
  constexpr Error unjoined = 904;
  const Error error = api.capture_end(stream, &handle);
  if (error == unjoined) {
    throw KernelFailure(Status::wrong_result,
                        "it leaves work on a side stream, where it would not be timed; make the "
                        "given stream wait for it");
  }
  check(error, "capturing a graph");
  const Owned captured(handle, api.graph_destroy);
  check(api.graph_instantiate(&handle, captured.get(), 0), "instantiating a graph");
  graph_.reset(handle);
  check(api.graph_upload(graph_.get(), stream), "uploading a graph");
}

double GraphBatch::run_us() {
  check(driver().graph_launch(graph_.get(), stream_), "launching a graph");
  return driver().elapsed_us(stream_, start_.get(), stop_.get());
}

}  // namespace fmha::cuda
