#pragma once

#include <string>

#include "runner/report/case_table.h"
#include "runner/report/digest.h"

namespace proctor {

// report.html: the files of page/ and the results, in one file that loads nothing.
std::string RenderHtml(const Digest& digest, const CaseTable& table);

}  // namespace proctor
