#pragma once

// As much of SQLite as the history needs. Values are always bound, so no text becomes SQL.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runner/base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace proctor {

struct SqlBlob {
  std::string_view bytes;
};
using SqlValue = std::variant<int64_t, std::optional<double>, std::string_view, SqlBlob>;

class SqlRow {
 public:
  explicit SqlRow(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Integer(int column) const;
  std::optional<double> Real(int column) const;
  // Of a text or a blob, until the next row.
  std::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// Errors give SQLite's words alone. One of damage is absl::IsDataLoss.
class Database {
 public:
  // A transaction that is still open at the end is rolled back.
  static absl::StatusOr<Database> Open(const fs::path& path, bool create);

  absl::Status RunScript(const std::string& statements);
  absl::Status Run(const char* statement, std::initializer_list<SqlValue> values = {});
  absl::Status ForEachRow(const char* statement, std::initializer_list<SqlValue> values,
                          absl::FunctionRef<void(const SqlRow&)> use);
  // The first column of the last row, or 0.
  absl::StatusOr<int64_t> Integer(const char* statement,
                                  std::initializer_list<SqlValue> values = {});

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  absl::Status LastError() const;

  std::unique_ptr<sqlite3, Closer> connection_;
  // By the address of the text, which is a literal.
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> prepared_;
};

}  // namespace proctor
