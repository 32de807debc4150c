#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/io/stdio.h>
#include <arrow/ipc/api.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_reader.h>

#include <cstring>
#include <span>

extern "C" {
#include "codecs/arrow/library.h"
}

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Schema = std::shared_ptr<arrow::Schema>;

struct library_file {
    std::shared_ptr<arrow::Buffer> bytes;
    Schema schema;
    std::shared_ptr<parquet::FileMetaData> parquet; // null for IPC
    arrow::TimeUnit::type int96_unit = arrow::TimeUnit::NANO;
};

namespace
{

constexpr int64_t BATCH_ROWS = 1 << 17, BATCH_BYTES = 32 << 20, ROW_GROUP_BYTES = 64 << 20;

void check(const arrow::Status &status)
{
    if (status.ok())
        return;
    bool lacks_memory =
        status.IsOutOfMemory() || status.message().find("Out of memory") != std::string::npos;
    library_fail(lacks_memory                ? LIBRARY_OUT_OF_MEMORY
                 : status.IsNotImplemented() ? LIBRARY_UNSUPPORTED
                                             : LIBRARY_DAMAGED,
                 status.message().c_str());
}

template <typename Value> Value check(arrow::Result<Value> result)
{
    check(result.status());
    return std::move(result).ValueUnsafe();
}

[[noreturn]] void fail_on_exception()
{
    try {
        if (auto thrown = std::current_exception())
            std::rethrow_exception(thrown);
    } catch (const std::bad_alloc &) {
        library_fail(LIBRARY_OUT_OF_MEMORY, "");
    } catch (const std::exception &thrown) {
        check(arrow::Status::Invalid(thrown.what()));
    }
    abort();
}

// Hands on what `next` gives, once it is known to be safe to read.
class ValidatedReader : public arrow::RecordBatchReader
{
  public:
    ValidatedReader(Schema schema, std::function<Batch()> next)
        : fields(schema), next(next), dictionaries(schema->num_fields())
    {
    }

    Schema schema() const override
    {
        return fields;
    }

    arrow::Status ReadNext(Batch *out) override
    {
        Batch batch = *out = next();
        if (batch)
            check(batch->Validate());
        for (int i = 0; batch && i < batch->num_columns(); i++) {
            auto dictionary = batch->column_data(i)->dictionary;
            if (!dictionary)
                check(batch->column(i)->ValidateFull());
            else if (dictionary != dictionaries[i]) // many batches may share a large one
                check(arrow::MakeArray(dictionary)->ValidateFull());
            dictionaries[i] = dictionary;
        }
        return arrow::Status::OK();
    }

  private:
    Schema fields;
    std::function<Batch()> next;
    arrow::ArrayDataVector dictionaries;
};

std::shared_ptr<ValidatedReader> read_ipc(const library_file &file, std::vector<int> fields)
{
    auto input = std::make_shared<arrow::io::BufferReader>(file.bytes);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.included_fields = fields;
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;

    std::string_view bytes(*file.bytes);
    if (bytes.starts_with("ARROW1")) {
        auto reader = check(arrow::ipc::RecordBatchFileReader::Open(input, options));
        return std::make_shared<ValidatedReader>(reader->schema(), [=, i = 0]() mutable {
            return i < reader->num_record_batches() ? check(reader->ReadRecordBatch(i++)) : nullptr;
        });
    }
    // Arrow itself would take a stream that was cut between two batches for a whole one.
    if (!bytes.ends_with(std::string_view("\xff\xff\xff\xff\0\0\0\0", 8)))
        library_fail(LIBRARY_DAMAGED, "the stream lacks its end mark");
    auto reader = check(arrow::ipc::RecordBatchStreamReader::Open(input, options));
    return std::make_shared<ValidatedReader>(reader->schema(), [=] {
        Batch batch = check(reader->Next());
        if (!batch && check(input->Tell()) != std::ssize(bytes))
            library_fail(LIBRARY_DAMAGED, "more bytes follow the stream's end mark");
        return batch;
    });
}

std::unique_ptr<parquet::ParquetFileReader> open_pages(const library_file &file)
{
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    return parquet::ParquetFileReader::Open(std::make_shared<arrow::io::BufferReader>(file.bytes),
                                            properties, file.parquet);
}

std::shared_ptr<parquet::arrow::FileReader> open_parquet(const library_file &file,
                                                         parquet::ArrowReaderProperties properties)
{
    properties.set_use_threads(false);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(false);
    properties.set_coerce_int96_timestamp_unit(file.int96_unit);
    return check(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), open_pages(file),
                                                  properties));
}

// The Parquet column that holds a field's values, or the first of several.
int first_leaf(const parquet::SchemaDescriptor &schema, int field)
{
    const parquet::schema::Node *node = schema.group_node()->field(field).get();
    while (node->is_group())
        node = static_cast<const parquet::schema::GroupNode *>(node)->field(0).get();
    return schema.ColumnIndex(*node);
}

// Making a dictionary of text that was not saved as one would only cost time.
bool is_all_dictionary(const parquet::ColumnChunkMetaData &chunk)
{
    for (const auto &pages : chunk.encoding_stats()) {
        if (pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
            pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
            pages.encoding != parquet::Encoding::PLAIN_DICTIONARY)
            return false;
    }
    return chunk.has_dictionary_page();
}

std::shared_ptr<ValidatedReader> read_parquet(const library_file &file, int part,
                                              std::vector<int> columns)
{
    auto group = file.parquet->RowGroup(part);
    parquet::ArrowReaderProperties properties;
    double row_bytes = 0;
    for (int &column : columns) {
        auto type = file.schema->field(column)->type();
        column = first_leaf(*file.parquet->schema(), column);
        auto chunk = group->ColumnChunk(column);
        properties.set_read_dictionary(column, arrow::is_base_binary_like(type->id()) &&
                                                   is_all_dictionary(*chunk));
        double values = std::max<double>(chunk->num_values(), 1) * std::max(type->byte_width(), 8);
        row_bytes += std::max<double>(values, chunk->total_uncompressed_size()) /
                     std::max<double>(group->num_rows(), 1);
    }
    properties.set_batch_size(std::clamp<double>(BATCH_BYTES / row_bytes, 1, BATCH_ROWS));

    auto parent = open_parquet(file, properties);
    std::shared_ptr reader = check(parent->GetRecordBatchReader({part}, columns));
    auto next = [parent, reader, left = group->num_rows()]() mutable {
        Batch batch = check(reader->Next());
        left -= batch ? batch->num_rows() : 0;
        if (batch ? left < 0 : left != 0)
            library_fail(LIBRARY_DAMAGED, "a row group does not have the rows that it promises");
        return batch;
    };
    return std::make_shared<ValidatedReader>(reader->schema(), next);
}

// Spark's old timestamps span more than any one unit, and Arrow wraps or rounds them silently.
arrow::TimeUnit::type choose_int96_unit(const library_file &file)
{
    constexpr int64_t JULIAN_1970 = 2440588, DAY = 86400'000'000'000;
    bool needs_nanoseconds = false, fits_nanoseconds = true, fits_microseconds = true;
    auto pages = open_pages(file);
    std::vector<parquet::Int96> values(4096);
    std::vector<int16_t> levels(values.size());
    for (int column = 0; column < file.parquet->num_columns(); column++) {
        const parquet::ColumnDescriptor *leaf = file.parquet->schema()->Column(column);
        if (leaf->physical_type() != parquet::Type::INT96 || leaf->max_repetition_level() > 0)
            continue;
        for (int part = 0; part < file.parquet->num_row_groups(); part++) {
            auto reader =
                static_pointer_cast<parquet::Int96Reader>(pages->RowGroup(part)->Column(column));
            int64_t count;
            while (
                reader->ReadBatch(values.size(), levels.data(), nullptr, values.data(), &count)) {
                for (const parquet::Int96 &value : std::span(values).first(count)) {
                    int64_t of_day = value.value[0] | uint64_t{value.value[1]} << 32;
                    __int128 moment = __int128{value.value[2] - JULIAN_1970} * DAY + of_day;
                    needs_nanoseconds |= moment % 1000 != 0;
                    fits_nanoseconds &= moment == int64_t(moment);
                    fits_microseconds &= moment / 1000 == int64_t(moment / 1000);
                }
            }
        }
    }
    if (needs_nanoseconds ? !fits_nanoseconds : !fits_microseconds)
        library_fail(LIBRARY_UNSUPPORTED, "INT96 timestamps that no one unit holds");
    return needs_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

void read_parquet_footer(library_file &file)
{
    file.parquet = open_pages(file)->metadata();
    if (file.parquet->is_encryption_algorithm_set())
        library_fail(LIBRARY_ENCRYPTED, "");
    file.int96_unit = choose_int96_unit(file);
    check(open_parquet(file, parquet::ArrowReaderProperties())->GetSchema(&file.schema));

    // Arrow gives an interval as twelve bytes, which would pass for a bit code.
    arrow::FieldVector fields = file.schema->fields();
    for (size_t i = 0; i < fields.size(); i++) {
        if (file.parquet->schema()->group_node()->field(i)->logical_type()->is_interval())
            fields[i] = fields[i]->WithType(arrow::month_day_nano_interval());
    }
    file.schema = arrow::schema(fields, file.schema->metadata());
}

// Where the last of two marks in a row begins; 0 if there are none.
int64_t find_seam(std::string_view bytes, std::string mark)
{
    std::string seam = mark + mark;
    const char *last = nullptr, *end = bytes.data() + bytes.size();
    for (const char *at = bytes.data();
         (at = static_cast<const char *>(memmem(at, end - at, seam.data(), seam.size())));)
        last = at += mark.size();
    return last ? last - bytes.data() : 0;
}

bool is_joined_parquet(const library_file &file)
{
    // A file that starts at the seam needs room for its pages and footer, so little is searched.
    int64_t room = std::max<int64_t>(file.bytes->size() - file.parquet->size(), 0);
    for (int part = 0; part < file.parquet->num_row_groups(); part++) {
        auto group = file.parquet->RowGroup(part);
        for (int column = 0; column < group->num_columns(); column++)
            room -=
                std::clamp<int64_t>(group->ColumnChunk(column)->total_compressed_size(), 0, room);
    }
    int64_t seam = find_seam(std::string_view(*file.bytes).substr(0, room), "PAR1");
    try {
        auto before = arrow::SliceBuffer(file.bytes, 0, seam);
        return seam && parquet::ReadMetaData(std::make_shared<arrow::io::BufferReader>(before));
    } catch (const parquet::ParquetException &) {
        return false; // the marks are in a value
    }
}

bool is_joined_ipc(const library_file &file)
{
    std::string_view bytes(*file.bytes);
    int64_t seam = bytes.starts_with("ARROW1") ? find_seam(bytes, "ARROW1") : 0;
    if (!seam)
        return false;
    // If the marks are in a value, the last batch would lie past the end of what follows them.
    auto rest = std::make_shared<arrow::io::BufferReader>(arrow::SliceBuffer(file.bytes, seam));
    auto reader = arrow::ipc::RecordBatchFileReader::Open(rest).ValueOr(nullptr);
    int batches = reader ? reader->num_record_batches() : 0;
    return reader && (batches == 0 || reader->ReadRecordBatch(batches - 1).ok());
}

void write_parquet(arrow::RecordBatchReader &batches, std::shared_ptr<arrow::io::OutputStream> out)
{
    parquet::WriterProperties::Builder properties;
    properties.compression(parquet::Compression::SNAPPY)->enable_page_checksum();
    auto writer = check(parquet::arrow::FileWriter::Open(
        *batches.schema(), arrow::default_memory_pool(), out, properties.build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    for (int64_t held = 0; Batch batch = check(batches.Next());) {
        if (held >= ROW_GROUP_BYTES) {
            check(writer->NewBufferedRowGroup());
            held = 0;
        }
        check(writer->WriteRecordBatch(*batch));
        held += arrow::util::TotalBufferSize(*batch);
    }
    check(writer->Close());
}

void write_ipc(arrow::RecordBatchReader &batches, std::shared_ptr<arrow::io::OutputStream> out)
{
    auto writer = check(arrow::ipc::MakeStreamWriter(out, batches.schema()));
    while (Batch batch = check(batches.Next()))
        check(writer->WriteRecordBatch(*batch));
    check(writer->Close());
}

} // namespace

library_file *library_open(const void *data, size_t size, bool is_parquet)
{
    std::set_terminate(fail_on_exception);
    auto file = new library_file;
    file->bytes = std::make_shared<arrow::Buffer>(static_cast<const uint8_t *>(data), size);
    if (is_parquet)
        read_parquet_footer(*file);
    else
        file->schema = read_ipc(*file, {})->schema();
    return file;
}

bool library_is_joined(const library_file *file)
{
    return file->parquet ? is_joined_parquet(*file) : is_joined_ipc(*file);
}

void library_schema(const library_file *file, ArrowSchema *schema)
{
    check(arrow::ExportSchema(*file->schema, schema));
}

int64_t library_rows(const library_file *file)
{
    return file->parquet ? file->parquet->num_rows() : -1;
}

int library_parts(const library_file *file)
{
    return file->parquet ? file->parquet->num_row_groups() : 1;
}

void library_read(const library_file *file, int part, const int *fields, size_t count,
                  ArrowArrayStream *stream)
{
    std::vector<int> chosen(fields, fields + count);
    auto reader = file->parquet ? read_parquet(*file, part, chosen) : read_ipc(*file, chosen);
    check(arrow::ExportRecordBatchReader(reader, stream));
}

void library_write(ArrowArrayStream *stream, bool is_parquet)
{
    std::set_terminate(fail_on_exception);
    auto batches = check(arrow::ImportRecordBatchReader(stream));
    (is_parquet ? write_parquet : write_ipc)(*batches, std::make_shared<arrow::io::StdoutStream>());
}
