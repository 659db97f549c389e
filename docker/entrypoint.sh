#!/bin/bash
# Prepares the user and, on the first start, the data, and then becomes the server. docs/configuration.md has the
# variables. Arguments that start with -- go to the server; any other command runs instead of it.
set -eo pipefail
shopt -s nullglob

if [[ $# -gt 0 && $1 != --* ]]; then exec "$@"; fi

config=${CLICKHOUSE_CONFIG:-/etc/clickhouse-server/config.xml}
init_folder=${STOA_INITDB_FOLDER:-/docker-entrypoint-initdb.d}
# The health check asks the URL in this file, so it fails until the real server is up.
health_file=${STOA_HEALTH_FILE:-/tmp/stoa-health-url}
server=(clickhouse-server --config-file "$config" "$@")

fail() {
  echo "$0: $*" >&2
  exit 1
}

element() { "${server[@]}" --print "$1"; }

# Root hands the folders over, and starts again as the server's user.
leave_root() {
  local owner=${CLICKHOUSE_UID:-101} group=${CLICKHOUSE_GID:-101} log error_log folder
  [[ $(id -u) == 0 && $owner != 0 && $CLICKHOUSE_RUN_AS_ROOT != 1 ]] || return 0
  log=$(element logger.log)
  error_log=$(element logger.errorlog)
  for folder in "$data" "${log%/*}" "${error_log%/*}"; do
    [[ $folder == /?* && ! $folder =~ ^/(dev|proc)(/|$) ]] || continue
    mkdir -p "$folder"
    [[ $CLICKHOUSE_DO_NOT_CHOWN == 1 || $(stat -Lc %u:%g "$folder") == "$owner:$group" ]] ||
      chown -RH "$owner:$group" "$folder"
  done
  exec setpriv --reuid "$owner" --regid "$group" --clear-groups "$0" "$@"
}

write_users() {
  { mkdir -p "${1%/*}" && printf '<clickhouse><users>%s</users></clickhouse>\n' "$2" > "$1"; } ||
    fail "Cannot write $1. Make its folder writable, or mount files into it one by one."
}

set_up_user() {
  local users changes
  users=$(element user_directories.users_xml.path)
  [[ $users ]] || users=$(element users_config)
  users=${users:-$(basename "$config")}
  [[ $users == /* ]] || users=$(dirname "$config")/$users
  changes=${users%.*}.d
  [[ ! -e $changes/00-skip-user-setup.xml ]] || rm "$changes/00-skip-user-setup.xml"

  if [[ $CLICKHOUSE_SKIP_USER_SETUP == 1 ]]; then
    # Networks that the files name are never widened.
    grep -qs '<networks' "$users" "$changes"/* ||
      write_users "$changes/00-skip-user-setup.xml" '<default><networks><ip>::/0</ip></networks></default>'
  elif [[ $CLICKHOUSE_USER != default || $CLICKHOUSE_PASSWORD || $CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT == 1 ]]; then
    [[ $CLICKHOUSE_USER =~ ^[A-Za-z_][A-Za-z0-9_.-]*$ ]] || fail "CLICKHOUSE_USER must be a name that XML allows."
    # The password stays in the environment, and out of the file.
    write_users "$changes/default-user.xml" "<default remove='1'/><$CLICKHOUSE_USER>
      <password from_env='CLICKHOUSE_PASSWORD'/>
      <access_management>${CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT:-0}</access_management>
    </$CLICKHOUSE_USER>"
  fi
}

client() { clickhouse-client --host 127.0.0.1 --port "$init_port" "$@"; }

run_script() {
  echo "$0: Running $1"
  # shellcheck disable=SC1090 # the user's own
  case $1 in
    *.sh) if [[ -x $1 ]]; then "$1"; else source "$1"; fi ;;
    *.sql) client < "$1" ;;
    *.sql.gz) gunzip -c "$1" | client ;;
    *) echo "$0: Skipped, as it is none of .sh, .sql and .sql.gz" ;;
  esac
}

# The marker outlives a failure, so the next start tries again instead of serving half of a schema.
initialize() {
  local marker=$data/.initializing scripts=("$init_folder"/*) command=() deadline script
  [[ ! -d $data/log || -e $marker || $CLICKHOUSE_ALWAYS_RUN_INITDB_SCRIPTS ]] || return 0
  [[ $CLICKHOUSE_DB || ${#scripts[@]} -gt 0 ]] || return 0
  mkdir -p "$data"
  touch "$marker"
  init_port=$(element tcp_port)
  init_port=${init_port:-9000}
  set -- "${server[@]}"
  while [[ $# -gt 0 ]]; do
    case $1 in --listen[-_]host) shift ;; --listen[-_]host=*) ;; *) command+=("$1") ;; esac
    shift
  done
  "${command[@]}" --listen_host=127.0.0.1 "--tcp_port=$init_port" &
  init_server=$!
  trap 'kill "$init_server" 2> /dev/null; wait "$init_server"' EXIT
  trap 'exit 143' TERM INT

  deadline=$((SECONDS + ${CLICKHOUSE_INIT_TIMEOUT:-1000}))
  until (: < "/dev/tcp/127.0.0.1/$init_port") 2> /dev/null; do
    kill -0 "$init_server" 2> /dev/null || fail "The server did not start."
    ((SECONDS < deadline)) || fail "The server did not start within CLICKHOUSE_INIT_TIMEOUT."
    sleep 0.05
  done
  if [[ $CLICKHOUSE_DB ]]; then
    client --query 'CREATE DATABASE IF NOT EXISTS {name:Identifier}' "--param_name=$CLICKHOUSE_DB" < /dev/null
  fi
  for script in "${scripts[@]}"; do run_script "$script"; done

  trap - EXIT TERM INT
  kill "$init_server"
  wait "$init_server"
  rm "$marker"
}

write_health_url() {
  local host port scheme=http
  host=$(element listen_host)
  case $host in '' | :: | 0.0.0.0) host=127.0.0.1 ;; *:*) host="[$host]" ;; esac
  port=$(element http_port)
  [[ $port ]] || { scheme=https && port=$(element https_port); }
  echo "$scheme://$host:$port/ping" > "$health_file" || echo "$0: The health check will fail." >&2
}

if [[ $CLICKHOUSE_PASSWORD_FILE ]]; then CLICKHOUSE_PASSWORD=$(< "$CLICKHOUSE_PASSWORD_FILE"); fi
unset CLICKHOUSE_PASSWORD_FILE # Only root may be able to read it.
export CLICKHOUSE_USER=${CLICKHOUSE_USER:-default} CLICKHOUSE_PASSWORD=${CLICKHOUSE_PASSWORD-}
data=$(element path)

leave_root "$@"
rm -f "$health_file"
set_up_user
initialize
write_health_url
exec "${server[@]}"
