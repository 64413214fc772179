#pragma once

#include <memory>

#include "runner/framework/adapter.h"

namespace proctor {

// For pytest and unittest. The invocation already loads the Python side.
absl::StatusOr<std::unique_ptr<Adapter>> MakePythonAdapter(Invocation invocation,
                                                           Supervisor& supervisor);

}  // namespace proctor
