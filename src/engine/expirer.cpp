#include "engine/expirer.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "engine/background.h"
#include "engine/mutation.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::steady_clock::duration shortest_pause = 3s;
constexpr std::chrono::steady_clock::duration longest_pause = 1h;

/// The pause after a look, as a multiple of what the look took.
constexpr int pause_factor = 500;

/// A TTL belongs to no user, so it may read nothing but its own table.
UserAccessPtr without_rights() {
  static const auto access =
      std::make_shared<const UserAccess>(std::make_shared<const Entities>("CREATE USER TTL", ""), "TTL", std::nullopt);
  return access;
}

}  // namespace

Expirer::Expirer(EngineState& engine) : engine_(engine), thread_([this] { work(); }) {}

Expirer::~Expirer() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    if (running_ != nullptr) running_->cancel();
  }
  changed_.notify_all();
  thread_.join();
}

void Expirer::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  changed_.notify_all();
}

void Expirer::set_stopped(TableId table, bool stopped) {
  const std::scoped_lock lock(mutex_);
  stopped ? void(stopped_.insert(table)) : void(stopped_.erase(table));
}

bool Expirer::is_stopped(TableId table) const {
  const std::scoped_lock lock(mutex_);
  return stopped_.contains(table);
}

void Expirer::expire(const NamedTable& table, QueryControl& control) {
  if (is_stopped(table.table->id) || engine_.merges.is_stopped(table.table->id)) return;
  const Replicator* replicator = engine_.catalog.store().replicator_of(table.table->id);
  if (replicator != nullptr && !replicator->leads(table.table->id)) return;
  try {
    run_in_background(engine_, without_rights(), table.name.database, control, [&](StatementContext& context) {
      TableChange change({.database = table.name.database, .table = table.name.name},
                         table.table->expiry.size() * parts_per_mutation, context);
      if (change.table() != table.table) return;
      apply_expiry(change, {}, ExpiryPass::background);
      change.commit();
    });
  } catch (...) {
    const Error error = current_error();
    if (error.code() == ErrorCode::query_was_cancelled || error.code() == ErrorCode::unknown_table) return;
    spdlog::error("Cannot apply the TTL of {}: {}", full_name(table.name), error.what());
  }
}

void Expirer::work() {
  std::map<TableId, Clock::time_point> due;
  std::unique_lock lock(mutex_);
  while (!closing_) {
    is_woken_ = false;
    std::map<TableId, Clock::time_point> next;
    for (const NamedTable& named : engine_.catalog.view().stored_tables()) {
      if (named.table->expiry.empty() || closing_) continue;
      const auto known = due.find(named.table->id);
      const Clock::time_point start = Clock::now();
      Clock::time_point& time = next[named.table->id] = known == due.end() ? start + shortest_pause : known->second;
      if (time > start) continue;
      QueryControl control;
      running_ = &control;
      lock.unlock();
      expire(named, control);
      lock.lock();
      running_ = nullptr;
      time = Clock::now() + std::clamp(pause_factor * (Clock::now() - start), shortest_pause, longest_pause);
    }
    due = std::move(next);
    const auto is_called = [&] { return closing_ || is_woken_; };
    if (due.empty()) {
      changed_.wait(lock, is_called);
    } else {
      changed_.wait_until(lock, std::ranges::min(due | std::views::values), is_called);
    }
  }
}

}  // namespace stoa
