#include "layer/driver/harsh/harsh.h"

#include "layer/driver/harsh/delay.h"
#include "layer/driver/harsh/sites.h"
#include "layer/driver/harsh/svm_copies.h"
#include "layer/driver/harsh/table.h"
#include "report/reporter.h"

namespace clsan::layer::harsh {
namespace {

// One for each loader. Any of them can serve all objects, since it only dispatches on the object.
struct Table {
  const cl_icd_dispatch& real;
  cl_icd_dispatch ours;
  const Table* next;
};
constinit std::atomic<const Table*> tables;
constinit std::atomic<const cl_icd_dispatch*> first_real;

}  // namespace

void start(report::Reporter& reporter) {
  if (reporter.options().harsh.none()) return;
  choose_sites(reporter);
  is_on = true;
}

const cl_icd_dispatch& in_front_of(const cl_icd_dispatch& real) {
  for (const Table* table = tables; table; table = table->next) {
    if (&table->real == &real) return table->ours;
  }
  const cl_icd_dispatch* none = nullptr;
  first_real.compare_exchange_strong(none, &real);
  auto* const table = new Table{real, real, tables};
  for (const auto replace_part : {replace_enqueues, replace_events, replace_kernels, replace_lifetimes, replace_maps,
                                  replace_objects, replace_svm})
    replace_part(table->ours);
  while (!tables.compare_exchange_weak(table->next, table)) {
  }
  return table->ours;
}

Call real_call() { return {"clsan", *first_real, nullptr}; }

ExtensionCall::ExtensionCall(std::string_view name) {
  if (!is_on) return;
  const Call call = real_call();
  model::Nodes due;
  {
    const Lock lock;
    ++state().extension_calls;
    ++state().overlaps;
    state().has_unseen_commands = true;
    state().shares_live_memory = true;
    state().has_unseen_memory |= name.find("Alloc") != std::string_view::npos;
    stop_copying_svm(kEverywhere);
    state().deliveries.for_each(kEverywhere, [&](Command* map) { due.push_back(map->shared_from_this()); });
  }
  start_all();
  // Nothing can hold the extension's command back until the data of a map is there.
  for (const model::NodePtr& node : due) {
    PrivateEventPtr event;
    {
      const Lock lock;
      if (!node->gated() && !node->uncertain() && !this_thread.in_callback) event = as_command(node).event;
    }
    if (event) event->wait();
    deliver_when_over(node, nullptr);
  }
}

ExtensionCall::~ExtensionCall() {
  if (!is_on) return;
  const Lock lock;
  --state().extension_calls;
}

}  // namespace clsan::layer::harsh
