#!/bin/sh
# Daytona drops the image's CMD, and the provider starts the server later. Until then, just stay alive.
[ "$#" -gt 0 ] || set -- sleep infinity
exec "$@"
