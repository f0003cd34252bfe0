#include "dag/graph.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "dag/task_tracker.h"
#include "dag/tiles.h"

namespace lcd::dag {
namespace {

using testing::ElementsAre;
using Lists = std::vector<std::vector<Ref>>;
using enum AccessKind;

Graph graphOf(const Lists& inputs) {
  Graph graph;
  for (const auto& ofNode : inputs) {
    graph.inputs.insert(graph.inputs.end(), ofNode.begin(), ofNode.end());
    graph.closeNode();
  }
  return graph;
}

Lists sortedInputsOf(const Graph& graph) {
  Lists lists;
  for (std::size_t node = 0; node < graph.size(); ++node)
    std::ranges::sort(lists.emplace_back(graph.inputsOf(node).begin(), graph.inputsOf(node).end()));
  return lists;
}

const Lists kDiamond{{}, {0}, {0}, {1, 2}};

TEST(Levels, ALevelIsTheLongestPathToANode) {
  const Levels levels(graphOf({{}, {0}, {0}, {0, 2}, {}}));
  EXPECT_THAT(levels.of, ElementsAre(0, 1, 1, 2, 0));
  EXPECT_THAT(levels.nodes.items, ElementsAre(0, 4, 1, 2, 3));
  EXPECT_EQ(levels.statistics, (GraphStatistics{.tasks = 5, .edges = 4, .levels = 3, .widest_level = 2}));
}

TEST(Levels, InputsThatNoNodeProducesAreNotEdges) {
  EXPECT_EQ(Levels(graphOf({{kElementBit}, {kElementBit | 1}})).statistics, (GraphStatistics{2, 0, 1, 2}));
}

TEST(Levels, AnEmptyGraphHasNone) { EXPECT_EQ(Levels(Graph()).statistics, GraphStatistics()); }

TEST(Graph, ReversingListsTheConsumers) {
  EXPECT_EQ(sortedInputsOf(reversed(graphOf(kDiamond))), (Lists{{1, 2}, {3}, {3}, {}}));
}

TEST(ValidateEndpoints, CountsTheEdgesOfAPaddedTopologicalOrder) {
  EXPECT_EQ(validateEndpoints(graphOf(kDiamond), std::vector<Ref>{0, kNone, 2, 1, 3}), 4);
}

TEST(ValidateEndpoints, NamesWhatIsWrong) {
  const auto expectRefusal = [](const Lists& inputs, const std::vector<Ref>& order, const std::string& text) {
    EXPECT_THAT([&] { validateEndpoints(graphOf(inputs), order); },
                testing::ThrowsMessage<InternalError>(testing::HasSubstr(text)));
  };
  expectRefusal({{}, {7}}, {0, 1}, "task 1 depends on 7, which is not a task");
  expectRefusal({{0}}, {0}, "task 0 is scheduled before task 0");
  expectRefusal(kDiamond, {0, 1, 3, 2}, "task 3 is scheduled before task 2");
  expectRefusal(kDiamond, {0, 1, 2}, "leaves out task 3");
  expectRefusal(kDiamond, {0, 1, 1, 2, 3}, "repeats or invents task 1");
  expectRefusal(kDiamond, {0, 1, 2, 3, 4}, "repeats or invents task 4");
}

/// The producers of tasks that each make some accesses to the same element.
Lists producersOf(const std::vector<std::vector<AccessKind>>& tasks, Presumption presumption = Presumption::None) {
  TaskTracker tracker(tasks.size());
  const std::size_t array = tracker.addArray(1, presumption);
  for (const auto& accesses : tasks) {
    for (const AccessKind kind : accesses) tracker.access(array, 0, kind, true);
    tracker.endTask();
  }
  return sortedInputsOf(std::move(tracker).graph().graph);
}

TEST(TaskTracker, ReadersWaitForTheWriterAndTheNextWriterForThem) {
  EXPECT_EQ(producersOf({{Write}, {Read}, {Read}, {Write}, {Write}}), (Lists{{}, {0}, {0}, {0, 1, 2}, {3}}));
}

TEST(TaskTracker, UpdatesRunTogetherAndAReaderWaitsForAll) {
  EXPECT_EQ(producersOf({{Update}, {Update}, {Read}, {Update}}), (Lists{{}, {}, {0, 1}, {2}}));
}

TEST(TaskTracker, ATaskWaitsOnceForAProducerAndNeverForItself) {
  EXPECT_EQ(producersOf({{Write, Read}, {Read, Read, Write}}), (Lists{{}, {0}}));
}

TEST(TaskTracker, OneWriterGivesTheSameEdgesUntilThereIsASecond) {
  const std::vector<std::vector<AccessKind>> once{{Read}, {Read}, {Read, Write, Write}, {Read}, {Read}};
  EXPECT_EQ(producersOf(once, Presumption::OneWriter), producersOf(once));
  for (const AccessKind second : {Write, Update})
    EXPECT_THROW(producersOf({{Write}, {Read}, {second}}, Presumption::OneWriter), PresumptionFailed);
}

TEST(TaskTracker, ScratchIsPrivateUntilATaskLeavesItChanged) {
  TaskTracker tracker(2);
  const std::size_t scratch = tracker.addArray(1, Presumption::Restored);
  tracker.setChanged(scratch, 0, true);
  tracker.setChanged(scratch, 0, false);
  EXPECT_NO_THROW(tracker.endTask());
  tracker.setChanged(scratch, 0, true);
  EXPECT_THROW(tracker.endTask(), PresumptionFailed);
}

TEST(TaskTracker, LanesMayShareAnElementOnlyToReadOrToUpdate) {
  TaskTracker tracker(1);
  const std::size_t array = tracker.addArray(1, Presumption::None);
  for (const AccessKind first : {Read, Write, Update}) {
    for (const AccessKind second : {Read, Write, Update}) {
      tracker.beginLaneLoop();
      tracker.beginLaneIteration();
      EXPECT_TRUE(tracker.laneAccess(array, 0, first));
      tracker.beginLaneIteration();
      EXPECT_EQ(tracker.laneAccess(array, 0, second), first == second && first != Write);
    }
  }
}

Graph randomGraph(Ref nodes) {
  std::mt19937 random(1);
  Lists inputs(nodes);
  for (Ref node = 1; node < nodes; ++node)
    for (auto count = random() % 4; count > 0; --count) inputs[node].push_back(random() % node);
  return graphOf(inputs);
}

TEST(Tiles, FitTheirCapacityAndDependOnlyOnEarlierTiles) {
  const Graph graph = randomGraph(2000);
  const Levels levels(graph);
  const Tiler tiler(graph, levels);
  for (const Tiling tiling : {Tiling{1, 1, 1}, {1, 1, 64}, {7, 1, 100}, {1, 7, 100}, {6, 5, 50}, {90, 90, 8}}) {
    const Groups tiles = tiler.cut(tiling);
    // Tile after tile being a topological order is what makes the tiles acyclic.
    EXPECT_EQ(validateEndpoints(graph, tiles.items), graph.inputs.size());
    EXPECT_EQ(tiles.offsets.back(), graph.size());
    for (std::size_t tile = 0; tile < tiles.size(); ++tile)
      EXPECT_THAT(std::ssize(tiles[tile]), testing::AllOf(testing::Gt(0), testing::Le(tiling.capacity)));
  }
}

TEST(Tiles, TwoCutsOfAGridGiveSquares) {
  constexpr Ref kSide = 8;
  Lists inputs(kSide * kSide);
  for (Ref node = 0; node < inputs.size(); ++node) {
    if (node >= kSide) inputs[node].push_back(node - kSide);
    if (node % kSide) inputs[node].push_back(node - 1);
  }
  const Graph grid = graphOf(inputs);
  const Levels levels(grid);
  const Groups tiles = Tiler(grid, levels).cut({.slabs = 4, .cross_slabs = 4});
  ASSERT_EQ(tiles.size(), 16);
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    const Ref corner = tiles[tile].front();
    EXPECT_THAT(tiles[tile], ElementsAre(corner, corner + 1, corner + kSide, corner + kSide + 1));
  }
}

/// Each node of a cube reads its earlier neighbours, the diagonal ones too.
Graph cubeOf(int side) {
  Lists inputs;
  for (int node = 0; node < side * side * side; ++node) {
    std::vector<Ref>& ofNode = inputs.emplace_back();
    for (int step = 0; step < 13; ++step) {
      const int x = node % side + step % 3 - 1;
      const int y = node / side % side + step / 3 % 3 - 1;
      const int z = node / side / side + step / 9 - 1;
      if (std::min({x, y, z}) >= 0 && std::max(x, y) < side) ofNode.push_back((z * side + y) * side + x);
    }
  }
  return graphOf(inputs);
}

TEST(Tiles, TwoCutsOfACubeGiveEvenBundlesOfWholeLines) {
  constexpr int kSide = 24;
  const Graph cube = cubeOf(kSide);
  const Levels levels(cube);
  const Tiler tiler(cube, levels);
  EXPECT_EQ(tiler.strands().count, kSide * kSide);
  const Groups tiles = tiler.cut({.slabs = 6, .cross_slabs = 6, .capacity = 1000});
  EXPECT_EQ(validateEndpoints(cube, tiles.items), cube.inputs.size());
  ASSERT_EQ(tiles.size(), 36);
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    std::set<Ref> lines;
    for (const Ref node : tiles[tile]) lines.insert(node / kSide);
    EXPECT_EQ(lines.size(), 16);
  }
  EXPECT_EQ(validateEndpoints(cube, tiler.cut({5, 7, 200}).items), cube.inputs.size());
}

TEST(Levels, ThreadsFindThoseOfALargeGrid) {
  constexpr Ref kSide = 1100;
  Graph grid;
  for (Ref node = 0; node < kSide * kSide; ++node) {
    if (node >= kSide) grid.inputs.push_back(node - kSide);
    if (node % kSide) grid.inputs.push_back(node - 1);
    grid.closeNode();
  }
  const Levels levels(grid);
  for (Ref node = 0; node < grid.size(); ++node) ASSERT_EQ(levels.of[node], node % kSide + node / kSide);
  EXPECT_EQ(levels.statistics.edges, grid.inputs.size());
  EXPECT_EQ(levels.statistics.levels, 2 * kSide - 1);
}

TEST(Groups, KeepTheOrderOfManyItems) {
  const Groups groups = groupBy(std::views::iota(Ref{0}, Ref{100'000}), 7, [](Ref item) { return item % 7; });
  for (Ref item = 0; item < 100'000; ++item) ASSERT_EQ(groups[item % 7][item / 7], item);
}

TEST(Tiles, WavefrontTilesStayWithinALevel) {
  const Graph graph = randomGraph(500);
  const Levels levels(graph);
  const Groups tiles = Tiler(graph, levels).cutLevels(16);
  EXPECT_EQ(validateEndpoints(graph, tiles.items), graph.inputs.size());
  for (std::size_t tile = 0; tile < tiles.size(); ++tile)
    for (const Ref node : tiles[tile]) EXPECT_EQ(levels.of[node], levels.of[tiles[tile].front()]);
}

}  // namespace
}  // namespace lcd::dag
