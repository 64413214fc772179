#pragma once

// Who gets what, and when. Pure: `claims` are in order of arrival.

#include <span>

#include "runner/device/claim.h"

namespace proctor {

// A claim overtaken this often keeps others off the devices and locks that it waits for.
inline constexpr int kOvertakesBeforeReserving = 8;
// A claim overtaken this often goes before all later ones.
inline constexpr int kOvertakesBeforeOverdue = 32;

// Grants every waiting claim that may start: all that it needs or nothing, so that none can
// deadlock. The widest go first, then the longest; narrower ones fill what they cannot use yet.
void GrantWhatFits(std::span<Claim> claims, double now);

// Whether the two name a device or a lock in common.
bool Compete(const Claim& left, const Claim& right);

}  // namespace proctor
