interop_peer = executable(
  'peer',
  'c/counter.c',
  'c/peer.c',
  'c/publisher.c',
  'c/subscriber.c',
  dependencies: libramjet,
)

# It mostly waits, so it starts first and other suites run beside it.
test(
  'interop',
  find_program('run'),
  args: [meson.project_build_root(), '-q', '-rfEs'],
  depends: [ramjetd, ramjet_cli, interop_peer, client_features],
  suite: 'interop',
  priority: 100,
  timeout: 1500,
)
