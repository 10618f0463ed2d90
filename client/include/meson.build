configure_file(input: '../ramjet.h', output: 'ramjet.h', copy: true)
client_public_include = include_directories('.')
