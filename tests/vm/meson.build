ask_interface = executable('ask_interface', 'ask_interface.c', dependencies: core)
resetting_driver = executable('resetting_driver', 'resetting_driver.c', dependencies: runtime)

test(
  'vm',
  find_program('run'),
  args: [meson.project_build_root(), '-q', '-rfEs'],
  depends: [ask_interface, interop_peer, ramjetd, resetting_driver],
  suite: 'vm',
  priority: 90,
  timeout: 1500,
)
