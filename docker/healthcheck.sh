#!/bin/sh
# Succeeds once the init scripts are done and the server answers. entrypoint.sh writes the URL.
url=$(cat "${STOA_HEALTH_FILE:-/tmp/stoa-health-url}") || exit 1
wget --quiet --spider --no-proxy --no-check-certificate --tries=1 --timeout=3 --header='Host: localhost' "$url" || exit 1
