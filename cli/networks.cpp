#include "networks.hpp"

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "base/user.hpp"
#include "evaluation.hpp"
#include "features/picture.hpp"
#include "matrix/canonical.hpp"
#include "plan/predictors/palette.hpp"
#include "progress.hpp"
#include "tables/corpus.hpp"

namespace sparsewise::cli {
namespace {

std::string epoch_text(const neural::Epoch& epoch) {
  if (epoch.number == 0) return "";
  if (epoch.fold == 0) return concat("epoch ", epoch.number, ", loss ", fixed(epoch.training.loss, 3));
  return concat("fold ", epoch.fold, ", epoch ", epoch.number, ", ", percent_text(epoch.validation.accuracy), " right");
}

std::string marks_text(const neural::Marks& marks) {
  return concat(",", fixed(marks.loss, 6), ",", fixed(marks.accuracy, 6), ",", fixed(marks.performance, 6));
}

/// Follows the trainings of one command.
class Watcher {
 public:
  explicit Watcher(std::string file) : file_(std::move(file)) {}

  void progress(double done, const neural::Epoch& last) {
    if (!bar_) bar_.emplace("training");
    bar_->update(done, epoch_text(last));
  }

  void finished(const std::vector<neural::Epoch>& curves, std::size_t resumed) {
    bar_.reset();
    if (resumed > 0) warn(concat("carried on from a checkpoint after ", resumed, " epochs"));
    ++trainings_;
    for (const neural::Epoch& epoch : curves) {
      text_ += concat(trainings_, ",", epoch.fold, ",", epoch.number, marks_text(epoch.training),
                      epoch.fold > 0 ? marks_text(epoch.validation) : ",,,", "\n");
    }
    if (!file_.empty()) write_atomically(file_, text_);
  }

 private:
  std::string file_;
  std::optional<ProgressBar> bar_;
  int trainings_ = 0;
  std::string text_ =
      "training,fold,epoch,loss,accuracy,performance,validation_loss,validation_accuracy,validation_performance\n";
};

}  // namespace

Argument colours_argument(std::string& colours) {
  return {.names = "--colours", .target = &colours, .help = "Of an image: binary, density, or metrics as in R1G3B4"};
}

void NetworkOptions::add_to(Usage& usage, bool with_device) {
  const std::vector<Argument> arguments{
      {.names = "--matrices",
       .target = &matrices_,
       .help = "networks: the table's matrices, if not in its folder",
       .role = Role::corpus},
      colours_argument(settings_.colours),
      {.names = "--image-size", .target = &side_, .help = "networks: pixels a side; 0 is their own", .least = 0},
      {.names = "--loss", .target = &loss_, .help = "networks: what a mistake is", .choices = {"label", "cost"}},
      {.names = "--epoch-folds",
       .target = &settings_.folds,
       .help = "networks: folds that choose how many of --epochs to run; 0 runs all",
       .least = 0},
      {.names = "--batch", .target = &settings_.batch, .help = "networks: images in a step", .least = 1},
      {.names = "--learning-rate", .target = &settings_.rate, .help = "networks: 0 is their own", .least = 0},
      {.names = "--curves",
       .target = &curves_,
       .help = "networks: write the learning curves to this CSV file",
       .role = Role::output}};
  usage.arguments.insert(usage.arguments.end(), arguments.begin(), arguments.end());
  if (with_device) usage.arguments.push_back(option_argument("device", options_));
}

planner::Learner NetworkOptions::learner(const learn::Design& design, bool by_family) const {
  // Reading the matrices takes a while, so whatever can be refused is refused first.
  const learn::Palette known(settings_.colours);
  const std::vector<learn::Layer> fitting = design.layers(side(design), 1);

  neural::Settings settings = settings_;
  settings.loss = loss_ == "cost" ? neural::Loss::cost : neural::Loss::label;
  settings.by_family = by_family;
  settings.on_gpu = options_.device == Device::cuda;
  if (!cache_folder().empty()) settings.checkpoints = cache_folder() + "/checkpoints";
  const auto watcher = std::make_shared<Watcher>(curves_);
  settings.progress = std::bind_front(&Watcher::progress, watcher);
  settings.finished = std::bind_front(&Watcher::finished, watcher);
  return neural::network_learner(design, settings);
}

void NetworkOptions::add_pictures(planner::TimingTable& table, const std::string& table_file, int side) const {
  if (!table.operation.empty() && !table.operation.ends_with("spmv")) {
    throw UsageError(concat("networks choose only for spmv, and this table is for ", table.operation));
  }
  const std::vector<std::string> beside{std::filesystem::absolute(table_file).parent_path()};
  std::map<std::string, std::string> sources;
  for (const io::CorpusEntry& entry : io::list_corpus(matrices_.empty() ? beside : matrices_)) {
    sources[entry.name] = entry.source;
  }
  ProgressBar bar("drawing");
  io::SourceReader reader;
  for (planner::TimingTable::Row& row : table.rows) {
    bar.update(static_cast<double>(&row - table.rows.data()) / table.rows.size(), row.matrix);
    std::string_view name = row.matrix;
    for (const std::string_view suffix : {io::float_suffix, io::no_phases_suffix}) {
      if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    }
    const std::optional<std::string> source = io::find_source(name, sources);
    if (!source) {
      throw Error(ErrorCode::invalid_file,
                  concat("a network needs the matrix '", name, "' itself; say where it is with --matrices"),
                  {table_file});
    }
    const io::MatrixFile file = reader.load(*source);
    const Stopwatch watch;
    row.picture = std::make_shared<Picture>(picture_of(file, side));
    row.feature_seconds = watch.seconds();
  }
}

Picture picture_of(const io::MatrixFile& file, int side) {
  const auto draw = [&]<class T, class I>(const Csr<T, I>& a) {
    if constexpr (std::same_as<I, Column>) {
      return take_picture({a.rows, a.cols, a.row_ptr.data(), a.col_idx.data()}, side);
    } else {
      return take_picture(CanonicalPattern(checked_shape(a.view()), true, default_threads()).pattern(), side);
    }
  };
  return std::visit(draw, file.matrix);
}

}  // namespace sparsewise::cli
