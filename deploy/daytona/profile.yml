# A sandbox profile for Daytona. Check it with: tasuku-runtime check-provider profile.yml
# The key is never written here: it is the secret DAYTONA_API_KEY.
provider: DAYTONA
config:
  api_url: https://app.daytona.io/api
  # The name that register-snapshot.ts registers, with the three resources below. A pinned image reference, such as
  # registry.example.com/tasuku-runtime:0.1.0, needs no registering.
  snapshot: tasuku-runtime-0.1.0
  cpu: 2
  memory_gb: 4
  disk_gb: 10
  auto_stop_minutes: 15
  # Hosts that every run may reach, beside its own.
  network_allow_list: []
