#pragma once

#include "absl/status/statusor.h"
#include "runner/base/file.h"
#include "runner/base/unique_fd.h"
#include "runner/process/environment.h"

namespace proctor {

// $PROCTOR_LEASE_DIR, else /dev/shm/proctor.
fs::path LeaseFolderPath(const Environment& environment);

// Of a file in the folder that OpenLeaseFolder opens.
fs::path LeaseFilePath(const Environment& environment, const char* name);

// Opens the place where all users of the host keep their claims, and creates it if need be. Refuses
// one that is private to a sandbox, where every step would find every device free.
absl::StatusOr<UniqueFd> OpenLeaseFolder(const Environment& environment);

// Opens a file there for reading and writing, and creates it for all users to do the same.
UniqueFd OpenSharedFile(int folder, const char* name);

}  // namespace proctor
