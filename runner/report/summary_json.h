#pragma once

#include <string>

#include "runner/report/digest.h"
#include "runner/report/json_writer.h"

namespace proctor {

// summary.json, whose schema is docs/summary.schema.json.
std::string RenderJson(const Digest& digest);

// Its members but the lists of cases, which the page has in another form.
void WriteOverview(JsonWriter& json, const Digest& digest);

}  // namespace proctor
