add_library(clsan_model STATIC access.cpp host_copy.cpp kernel_source.cpp model_commands.cpp model_objects.cpp order.cpp)
target_sources(clsan_model PRIVATE build_options.cpp definedness.cpp kernel_declarations.cpp kernel_tokens.cpp pointer_mentions.cpp
  type_sizes.cpp)
target_link_libraries(clsan_model PUBLIC clsan_base)
