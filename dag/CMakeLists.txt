lcd_component(dag
  buffer.cpp
  chunks.cpp
  dataflow.cpp
  graph.cpp
  operand_sources.cpp
  packing.cpp
  task_tracker.cpp
  tiles.cpp
  LINK TBB::tbbmalloc)
