#pragma once

namespace proctor {

inline constexpr char kVersion[] = "0.1.0";

}  // namespace proctor
