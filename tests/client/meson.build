# The system and interop suites run it. It tests no speed, and compiles sooner unoptimised.
client_features = executable(
  'features',
  'features.cpp',
  dependencies: [libramjet, cmocka, threads],
  override_options: 'optimization=0',
)
