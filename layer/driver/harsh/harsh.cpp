#include "layer/driver/harsh/harsh.h"

#include "layer/driver/harsh/sites.h"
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

void start(report::Reporter& reporter, WithoutGuards checkers_way) {
  if (reporter.options().harsh.none()) return;
  choose_sites(reporter);
  without_guards = checkers_way;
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

}  // namespace clsan::layer::harsh
