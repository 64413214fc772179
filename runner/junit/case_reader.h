#pragma once

#include "runner/junit/model.h"
#include "runner/junit/xml_scanner.h"

namespace proctor {

// Each reads the element that `xml` has just entered, and leaves it.

// A <testcase>. Its `group` becomes the id. Returns its `status`, if it passed with one that we do
// not know.
std::string_view ReadCase(XmlScanner& xml, Case& result);

// A <failure>, <error> or <skipped>, into an empty `detail`.
void ReadDetail(XmlScanner& xml, Detail& detail);

}  // namespace proctor
