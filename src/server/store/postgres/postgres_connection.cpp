#include "server/store/postgres/postgres_connection.h"

#include <libpq-fe.h>

#include <array>
#include <cstdlib>
#include <functional>

#include "base/strings.h"

namespace paddock::store {
namespace {

constexpr int kOldestServer = 13'00'00;

// From the server's pg_type.dat. With Unknown it infers the type.
enum Type : Oid {
  Unknown = 0,
  Bool = 16,
  Int8 = 20,
  Int2 = 21,
  Int4 = 23,
  Text = 25,
  Float4 = 700,
  Float8 = 701,
  Numeric = 1700,
};

// For one transaction. One that stalls is ended well before the others give up waiting for it.
constexpr const char* kSettings =
    "SELECT set_config('lock_timeout', '30s', true), set_config('extra_float_digits', '3', true),"
    " set_config('idle_in_transaction_session_timeout', '15s', true)";
constexpr const char* kBegin = "BEGIN ISOLATION LEVEL READ COMMITTED";

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

bool has_succeeded(const PGresult* result) {
  const ExecStatusType status = PQresultStatus(result);
  return status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK || status == PGRES_EMPTY_QUERY;
}

// Runs the statement that `send` sends in a transaction of its own, all in one round trip. Gives
// its result, or the first failure, or null if the connection has broken.
PGresult* run_alone(PGconn* handle, const std::function<int()>& send) {
  constexpr int kStatements = 4;
  constexpr int kPlaceOfOwn = 2;
  const auto send_text = [&](const char* text) {
    return PQsendQueryParams(handle, text, 0, nullptr, nullptr, nullptr, nullptr, 0) == 1;
  };
  if (PQenterPipelineMode(handle) != 1 || !send_text(kBegin) || !send_text(kSettings) ||
      send() != 1 || !send_text("COMMIT") || PQpipelineSync(handle) != 1) {
    return nullptr;
  }

  Result kept(nullptr, PQclear);
  bool has_failed = false;
  for (int place = 0; place < kStatements; ++place) {
    Result result(PQgetResult(handle), PQclear);
    if (!has_failed) {
      has_failed = !has_succeeded(result.get());
      if (has_failed || place == kPlaceOfOwn) kept = std::move(result);
    }
    if (PQstatus(handle) != CONNECTION_OK) return has_failed ? kept.release() : nullptr;
    PQclear(PQgetResult(handle));  // a null ends each statement's results
  }
  PQclear(PQgetResult(handle));  // that of the sync
  if (PQexitPipelineMode(handle) == 1 && has_failed) PQclear(PQexec(handle, "ROLLBACK"));
  return kept.release();
}

PGconn* connect(const PostgresUrl& url) {
  // The URL overrides what stands before it. A host that vanishes is noticed within half a minute.
  const auto options = std::to_array<std::pair<const char*, const char*>>({
      {"fallback_application_name", "paddock"},
      {"connect_timeout", "10"},
      {"keepalives_idle", "10"},
      {"keepalives_interval", "5"},
      {"tcp_user_timeout", "30000"},
      {"target_session_attrs", "read-write"},
      {"dbname", url.text.c_str()},
      {"client_encoding", "UTF8"},
  });
  std::array<const char*, options.size() + 1> names{};
  std::array<const char*, options.size() + 1> values{};
  for (size_t i = 0; i < options.size(); ++i) std::tie(names[i], values[i]) = options[i];
  return PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1);
}

std::string first_line(std::string_view message) {
  return std::string(trim(message.substr(0, message.find('\n'))));
}

struct Parameter {
  Type type = Unknown;
  std::string text;
};

Parameter parameter_of(const Value& value) {
  if (value.is_null()) return {};
  if (std::holds_alternative<int64_t>(value.content())) {
    return {Int8, fmt::to_string(value.integer())};
  }
  if (std::holds_alternative<double>(value.content())) {
    return {Float8, fmt::to_string(value.real())};
  }
  return {Text, storable_text(value.text())};
}

// As SQLite would give it, where a truth value and a sum of integers are integers.
Value value_of(Oid type, const char* text) {
  switch (type) {
    case Bool:
      return *text == 't' ? 1 : 0;
    case Int2:
    case Int4:
    case Int8:
    case Numeric:
      if (const std::optional<int64_t> whole = parse_integer(text)) return *whole;
      [[fallthrough]];
    case Float4:
    case Float8:
      return std::strtod(text, nullptr);
    default:
      return text;
  }
}

}  // namespace

PostgresConnection::PostgresConnection(const PostgresUrl& url)
    : shown_url_(url.shown), handle_(connect(url), PQfinish) {
  PGconn* handle = handle_.get();
  if (PQstatus(handle) != CONNECTION_OK) {
    throw ConnectionLost(
        fmt::format("cannot connect to {}: {}; check that it runs, and the URL, user and password",
                    shown_url_, first_line(PQerrorMessage(handle))));
  }
  PQsetNoticeProcessor(handle, [](void*, const char*) {}, nullptr);
  if (PQserverVersion(handle) < kOldestServer) {
    fail(ErrorKind::Invalid, "{} is too old; use PostgreSQL 13 or later", shown_url_);
  }
  if (run("SHOW server_encoding")[0][0].text() != "UTF8") {
    fail(ErrorKind::Invalid, "{} cannot hold all text; create a database with ENCODING 'UTF8'",
         shown_url_);
  }
}

std::vector<Row> PostgresConnection::execute(std::string_view statement,
                                             std::span<const Value> parameters) {
  std::vector<Parameter> encoded;
  encoded.reserve(parameters.size());
  std::vector<Oid> types;
  std::vector<const char*> texts;
  for (const Value& value : parameters) {
    const Parameter& parameter = encoded.emplace_back(parameter_of(value));
    types.push_back(parameter.type);
    texts.push_back(value.is_null() ? nullptr : parameter.text.c_str());
  }
  // The statement has no name, so none stays prepared in a session that a pooler may take away.
  const std::string text(statement);
  const auto call = [&](auto function) {
    return function(handle_.get(), text.c_str(), static_cast<int>(texts.size()), types.data(),
                    texts.data(), nullptr, nullptr, /*resultFormat=*/0);
  };
  if (PQtransactionStatus(handle_.get()) != PQTRANS_IDLE) return rows_of(call(PQexecParams));
  return rows_of(run_alone(handle_.get(), [&] { return call(PQsendQueryParams); }));
}

std::vector<Row> PostgresConnection::begin(std::string_view statements) {
  return run_script(fmt::format("{}; {}; {}", kBegin, kSettings, statements));
}

void PostgresConnection::begin_snapshot() {
  // It keeps no writer waiting, so it may pause for as long as it likes.
  run_script(
      fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {};"
                  " SET LOCAL idle_in_transaction_session_timeout = 0",
                  kSettings));
}

std::vector<Row> PostgresConnection::run_script(const std::string& statements) {
  return rows_of(PQexec(handle_.get(), statements.c_str()));
}

void PostgresConnection::commit() {
  // COMMIT would roll it back, and report no error.
  if (PQtransactionStatus(handle_.get()) == PQTRANS_INERROR) {
    fail(ErrorKind::Internal, "a transaction went on after one of its statements had failed");
  }
  run_script("COMMIT");
}

void PostgresConnection::roll_back() { PQclear(PQexec(handle_.get(), "ROLLBACK")); }

bool PostgresConnection::usable() const {
  // An idle session receives data only when the server is closing it.
  return !is_on_standby_ && PQtransactionStatus(handle_.get()) == PQTRANS_IDLE &&
         PQpipelineStatus(handle_.get()) == PQ_PIPELINE_OFF &&
         PQsocketPoll(PQsocket(handle_.get()), /*forRead=*/1, /*forWrite=*/0, /*end_time=*/0) == 0;
}

std::vector<Row> PostgresConnection::rows_of(PGresult* outcome) {
  const Result owner(outcome, PQclear);
  if (!has_succeeded(outcome)) fail_with(outcome);
  std::vector<Row> rows(PQntuples(outcome), Row(PQnfields(outcome)));
  for (int line = 0; line < PQntuples(outcome); ++line) {
    for (int column = 0; column < PQnfields(outcome); ++column) {
      if (PQgetisnull(outcome, line, column) == 1) continue;
      rows[line][column] = value_of(PQftype(outcome, column), PQgetvalue(outcome, line, column));
    }
  }
  return rows;
}

// Only the primary message is passed on: the detail may quote a row, and rows hold hub tokens.
void PostgresConnection::fail_with(const PGresult* result) {
  const auto field = [&](int which) -> std::string_view {
    const char* text = PQresultErrorField(result, which);
    return text == nullptr ? "" : text;
  };
  const std::string_view code = field(PG_DIAG_SQLSTATE);
  const std::string cause =
      first_line(code.empty() ? PQerrorMessage(handle_.get()) : field(PG_DIAG_MESSAGE_PRIMARY));

  // A pooler reports the loss of its own connection as an error, before it closes ours.
  if (code.empty() || field(PG_DIAG_SEVERITY) == "FATAL" ||
      PQstatus(handle_.get()) != CONNECTION_OK) {
    throw ConnectionLost(fmt::format("the connection to {} broke: {}", shown_url_, cause));
  }
  is_on_standby_ = code == "25006";  // after a failover; a new connection finds the primary
  if (code == "40001" || code == "40P01" || is_on_standby_) {
    throw RolledBack(fmt::format("{} undid the change: {}; try again", shown_url_, cause));
  }
  if (code == "55P03" || code == "57014") {
    fail(ErrorKind::Unavailable, "{} took too long: {}; look for a session that holds locks there",
         shown_url_, cause);
  }
  if (code.starts_with("53") || code.starts_with("58")) {
    fail(ErrorKind::Unavailable, "{} cannot go on: {}; give it more space or memory", shown_url_,
         cause);
  }
  if (code == "42501") {
    fail(ErrorKind::Unavailable, "{}: {}; make Paddock's user the owner of that database",
         shown_url_, cause);
  }
  if (code == "54000") fail(ErrorKind::Invalid, "a value is too long for the database: {}", cause);
  fail(ErrorKind::Internal, "the database refused a statement: {}", cause);
}

}  // namespace paddock::store
