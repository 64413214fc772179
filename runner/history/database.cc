#include "runner/history/database.h"

#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr int kMillisToWaitForALock = 10 * 60 * 1000;

// A null pointer would bind NULL.
const char* DataOf(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

struct ValueBinder {
  int operator()(int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(std::optional<double> number) const {
    return number ? sqlite3_bind_double(statement, index, *number)
                  : sqlite3_bind_null(statement, index);
  }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, DataOf(text), text.size(), nullptr, SQLITE_UTF8);
  }
  int operator()(SqlBlob blob) const {
    return sqlite3_bind_blob64(statement, index, DataOf(blob.bytes), blob.bytes.size(), nullptr);
  }

  sqlite3_stmt* statement;
  int index;
};

}  // namespace

int64_t SqlRow::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::optional<double> SqlRow::Real(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_, column);
}

std::string_view SqlRow::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const fs::path& path, bool create) {
  // Even a reader may have to undo what a killed writer began. SQLite does without leave to write.
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* connection = nullptr;
  // Names such as `:memory:` and `file:x` mean something else to SQLite.
  const int code = sqlite3_open_v2((fs::path(".") / path).c_str(), &connection, flags, nullptr);
  Database database;
  database.connection_.reset(connection);
  if (code != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(connection, kMillisToWaitForALock);
  return database;
}

absl::Status Database::LastError() const {
  const int code = sqlite3_errcode(connection_.get());
  std::string words = sqlite3_errmsg(connection_.get());
  // Our statements are fixed, so SQLITE_ERROR means that a table is not as we made it.
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
    return absl::DataLossError(words);
  }
  const int cause = sqlite3_system_errno(connection_.get());
  if (cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    Append(words, " (", std::strerror(cause), ")");
  }
  return absl::UnavailableError(words);
}

absl::Status Database::RunScript(const std::string& statements) {
  const int code = sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastError();
}

absl::Status Database::Run(const char* statement, std::initializer_list<SqlValue> values) {
  return ForEachRow(statement, values, [](const SqlRow&) {});
}

absl::Status Database::ForEachRow(const char* statement, std::initializer_list<SqlValue> values,
                                  absl::FunctionRef<void(const SqlRow&)> use) {
  auto& kept = prepared_[statement];
  if (sqlite3_stmt* made = nullptr; !kept) {
    if (sqlite3_prepare_v2(connection_.get(), statement, -1, &made, nullptr) != SQLITE_OK) {
      return LastError();
    }
    kept.reset(made);
  }
  const absl::Cleanup reset = [&] { sqlite3_reset(kept.get()); };
  int index = 0;
  for (const SqlValue& value : values) {
    if (std::visit(ValueBinder{kept.get(), ++index}, value) != SQLITE_OK) return LastError();
  }
  int code = 0;
  while ((code = sqlite3_step(kept.get())) == SQLITE_ROW) use(SqlRow(kept.get()));
  return code == SQLITE_DONE ? absl::OkStatus() : LastError();
}

absl::StatusOr<int64_t> Database::Integer(const char* statement,
                                          std::initializer_list<SqlValue> values) {
  int64_t number = 0;
  RETURN_IF_ERROR(
      ForEachRow(statement, values, [&](const SqlRow& row) { number = row.Integer(0); }));
  return number;
}

}  // namespace proctor
