// The clinic as an objective. No exception may leave a callback, since the caller is C.
#include "clinic.hpp"

#include <dsml/system.h>

namespace {

struct Model {
  Clinic clinic;
  size_t gaps;
};

int setup(dsml_setup *host) try {
  auto gaps = static_cast<size_t>(host->integer(host, "patients", 8, 2, 1000, "in a day") - 1);
  double visit = host->real(host, "visit", 15, 0, 600, "the mean length of a visit, in minutes");
  host->field(host, "gaps", DSML_F64, 1, &gaps, "the minutes between appointments");
  host->sense = DSML_LOSS;
  host->model = new Model{Clinic(visit), gaps};
  return DSML_OK;
} catch (const std::exception &error) {
  return host->fail(host, "%s", error.what());
}

int score(dsml_call *call) try {
  const auto *model = static_cast<const Model *>(call->model);
  const auto *gaps = static_cast<const double *>(call->fields[0]);
  *call->score = model->clinic.minutes_lost({gaps, gaps + model->gaps}, *call->seeds(call));
  return DSML_OK;
} catch (const std::exception &error) {
  return call->fail(call, "%s", error.what());
}

constexpr dsml_system table() noexcept {
  dsml_system system{};
  system.size = sizeof system;
  system.name = "clinic";
  system.setup = setup;
  system.score = score;
  system.teardown = [](void *model) { delete static_cast<Model *>(model); };
  return system;
}

} // namespace

DSML_EXPORT const dsml_system dsml_system_v1 = table();
