# The C++ examples, against an installed libramjet: cmake -S THIS_FOLDER -B build && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(ramjet_examples LANGUAGES CXX)

find_package(ramjet 0.2 REQUIRED)
find_package(Threads REQUIRED)

add_executable(feed_handler feed_handler.cpp)
target_link_libraries(feed_handler PRIVATE ramjet::cpp Threads::Threads)

add_executable(order_gateway order_gateway.cpp)
target_link_libraries(order_gateway PRIVATE ramjet::cpp_static Threads::Threads)
target_compile_options(order_gateway PRIVATE -fno-exceptions)
