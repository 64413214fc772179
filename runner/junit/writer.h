#pragma once

#include <span>
#include <string>

#include "runner/junit/model.h"

namespace proctor {

// A whole document, valid under Jenkins's junit-10.xsd whatever bytes the suites hold. Names that
// are empty or collide are made distinct. Long texts are cut if that brings it under 30 MB.
std::string WriteJunit(std::span<const Suite> suites);

}  // namespace proctor
