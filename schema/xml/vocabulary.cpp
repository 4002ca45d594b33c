// Which attributes and children each element may have. Deephaven's list is not public in full, so
// an unknown name is a warning; one that looks like a slip for a known name is an error.

#include <algorithm>
#include <array>

#include "tailrace/schema/expression/text.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema::xml {
namespace {

/// Each list is separated by commas. A child is `Name`, or `Name:entry` when its entry has another
/// name. The content of a child without an entry is not looked at.
struct Entry {
  std::string_view name;
  std::string_view attributes;
  std::string_view children;
};

constexpr std::array<Entry, 22> vocabulary = {{
    {"Table",
     "namespace,name,storageType,defaultMergeFormat,namespaceSet,timeColumn,timeZone,dayStart",
     "Column,Partitions,LoggerListener,Logger:LoggerListener,Listener:LoggerListener,LogFormat,"
     "ImportState,DataIndexes,MergeAttributes,Validator,ImportSource,ExtendedStorage"},
    {"Column",
     "name,dataType,columnType,symbolTable,precision,scale,renamedFrom,encoding,objectCodec,"
     "objectCodecArguments,objectWidth,componentType,intradayType"},
    {"Partitions", "keyFormula"},
    {"LoggerListener",
     "logFormat,loggerPackage,loggerClass,loggerLanguage,loggerInterface,listenerPackage,"
     "listenerClass,rethrowLoggerExceptionsAsIOExceptions,tableLogger,generateLogCalls,"
     "verifyChecksum",
     "SystemInput,Column:SetterColumn,ImportState,LoggerImports,ListenerImports,LoggerFields,"
     "ListenerFields,ExtraMethods"},
    {"SystemInput", "name,type"},
    {"SetterColumn",
     "name,dataType,intradayType,intradaySetter,dbSetter,timePrecision,datePartitionInput,deleted,"
     "functionPartitionInput,directSetter,autoBlobInitSize,autoBlobMaxSize,encoding,objectCodec,"
     "objectCodecArguments,columnType,symbolTable"},
    {"ImportState", "importStateType,stateUpdateCall"},
    {"LogFormat",
     "version,loggerType,loggerClass,loggerInterface,columnPartitionArgument,timePartitionColumn,"
     "includeRowFlags,argumentOrder,maxEntrySize,bufferSize,maxHeaderSize",
     "Encoding,Column:FormatColumn,Logger:FormatLogger,ObjectInput:SystemInput,ImportState"},
    {"Encoding",
     "columnName,type,dataType,deletedDataType,renamedFrom,precision,timePrecision,encoding,"
     "objectCodec,objectCodecArguments"},
    {"FormatColumn",
     "name,constant,ignore,deleted,dataType,deletedDataType,renamedFrom,source,inputType,"
     "inputPrecision,precision,timePrecision,encoding,objectCodec,objectCodecArguments,maxLogSize,"
     "stringStrategy"},
    {"FormatLogger",
     "class,type,threadSafe,bufferSize,includeRowFlags,maxEntrySize,interface,"
     "columnPartitionArgument,timePartitionColumn,argumentOrder",
     "Param,ObjectInput:SystemInput"},
    {"Param", "columnName,name,constant,inputType,precision,timePrecision,source,maxLogSize,"
              "stringStrategy"},
    {"DataIndexes", "", "DataIndex"},
    {"DataIndex", "columns", "Column:Named"},
    {"Named", "name"},
    {"MergeAttributes", "format,codec,sort,writablePartitions,utcFlag"},
    {"Validator", "class",
     "assertNotNull:ColumnRule,assertAllValuesBetween:RangeRule,assertAscending:OrderRule,"
     "assertDescending:OrderRule,assertStrictlyAscending:OrderRule,"
     "assertStrictlyDescending:OrderRule,assertSize:RangeRule,assertExpectedTableSize:RangeRule"},
    {"ColumnRule", "column,columns"},
    {"RangeRule", "column,columns,min,max,minValue,maxValue,removeNull,removeNaN,removeInf"},
    {"OrderRule", "column,columns,groupBy,groupByColumns"},
    {"ImportSource", "type,name,arrayDelimiter,maxError", "ImportColumn,ImportImports"},
    {"ImportColumn", "name,sourceName,sourceType,default,formula,transform"},
}};

template <class Part>
void report_unknown(Reader& reader, const Part& part, const std::string& cause,
                    const std::vector<std::string>& known) {
  if (closest_name(part.name, known).empty()) {
    reader.warning(part, cause + ", so it has no effect", suggest(part.name, known));
  } else {
    reader.error(part, cause, suggest(part.name, known));
  }
}

void check_attributes(Reader& reader, const Element& element, const Entry& entry) {
  const auto known = split_list(entry.attributes);
  for (const Attribute& attribute : element.attributes) {
    if (attribute.name == "description" || attribute.name.starts_with("xmlns") ||
        attribute.name.starts_with("xsi:")) {
      continue;
    }
    if (!contains(known, attribute.name)) {
      report_unknown(reader, attribute, element.name + " has no attribute " + attribute.name,
                     known);
    } else if (element.find(attribute.name) != &attribute) {
      reader.error(attribute, attribute.name + " is given twice", "keep one");
    } else if (!ops::is_utf8(attribute.value)) {
      reader.error(attribute, attribute.name + " is not UTF-8", "save the file as UTF-8");
    }
  }
}

void check_element(Reader& reader, const Element& element, std::string_view entry_name) {
  const auto entry = std::ranges::find(vocabulary, entry_name, &Entry::name);
  if (entry == vocabulary.end()) {
    return;
  }
  check_attributes(reader, element, *entry);
  if (element.text_offset) {
    reader.problems().warning(reader.document().place(*element.text_offset),
                              "text inside " + element.name + " has no effect",
                              "look for a missing '<', or make it a <!-- comment -->");
  }
  const auto children = split_list(entry->children);
  std::vector<std::string> names;
  for (const std::string& child : children) {
    names.push_back(child.substr(0, child.find(':')));
  }
  for (const Element& child : element.children) {
    if (const auto name = std::ranges::find(names, child.name); name != names.end()) {
      const std::string& listed = children[name - names.begin()];
      check_element(reader, child, listed.substr(listed.find(':') + 1));
    } else if (child.name != "Description") {
      report_unknown(reader, child, element.name + " has no child " + child.name, names);
    }
  }
}

} // namespace

void check_vocabulary(Reader& reader, const Element& root) { check_element(reader, root, "Table"); }

} // namespace tailrace::schema::xml
