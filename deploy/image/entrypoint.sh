#!/bin/sh
# A platform that drops CMD, as Daytona does, starts the server itself later: until then, only stay alive.
[ "$#" -gt 0 ] || set -- sleep infinity
exec "$@"
