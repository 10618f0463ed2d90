configure_file(
  input: '../ramjet.h',
  output: 'ramjet.h',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
)
client_public_include = include_directories('.')
