core_sources += files(
  'kernel.c',
  'kernel_interfaces.c',
  'kernel_relay.c',
  'kernel_socket.c',
)
