package exec

import (
	"math"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
)

// jdbcSchema holds the tables that Trino's JDBC driver reads for DatabaseMetaData. Their columns are JDBC's.
const jdbcSchema = "jdbc"

func (s *Session) jdbcTables() (tables []*catalog.Table) {
	const prefix, tablePath, typePath = "system.jdbc.", "table_cat table_schem table_name ", "type_cat type_schem type_name "
	const procedurePath = "procedure_cat procedure_schem procedure_name "
	const sqlType = "sql_data_type# sql_datetime_sub# char_octet_length# ordinal_position# is_nullable "
	const scope = "scope_catalog scope_schema scope_table source_data_type# "
	inOrder := []int{0, 1, 2}
	for _, m := range []metadataTable{
		{"catalogs", "table_cat", catalogDepth, inOrder, func(o object) []string { return o.path[:] }},
		{"schemas", "table_schem table_catalog", schemaDepth, []int{1, 0}, func(o object) []string { return []string{o.path[1], o.path[0]} }},
		{"tables", tablePath + "table_type remarks " + typePath + "self_referencing_col_name ref_generation", tableDepth, inOrder, func(o object) []string {
			return append(o.path[:], o.tableType("TABLE"))
		}},
		{"columns", tablePath + "column_name data_type# type_name column_size# buffer_length# decimal_digits# num_prec_radix# nullable# remarks column_def " +
			sqlType + scope + "is_autoincrement is_generatedcolumn", columnDepth, inOrder, jdbcColumnRow},
	} {
		m.columns = strings.ToUpper(m.columns) // as JDBC labels them
		tables = append(tables, m.over(s, s.Catalogs(), prefix))
	}
	fixed := func(name, columns string, rows ...[]string) {
		tables = append(tables, textTable(prefix+name, metadataColumns(strings.ToUpper(columns)), func() [][]string { return rows }))
	}
	fixed("table_types", "table_type", []string{"TABLE"}, []string{"VIEW"})
	fixed("types", "type_name data_type# precision# literal_prefix literal_suffix create_params nullable# case_sensitive? searchable# unsigned_attribute? "+
		"fixed_prec_scale? auto_increment? local_type_name minimum_scale# maximum_scale# sql_data_type# sql_datetime_sub# num_prec_radix#", jdbcTypeRows()...)
	// There are no objects of these kinds.
	fixed("attributes", typePath+"attr_name data_type# attr_type_name attr_size# decimal_digits# num_prec_radix# nullable# remarks attr_def "+sqlType+scope)
	fixed("procedures", procedurePath+"remarks procedure_type# specific_name")
	fixed("procedure_columns", procedurePath+"column_name column_type# data_type# type_name precision# length# scale# radix# nullable# remarks column_def "+sqlType+"specific_name")
	fixed("pseudo_columns", tablePath+"column_name data_type# column_size# decimal_digits# num_prec_radix# column_usage remarks char_octet_length# is_nullable#")
	fixed("super_tables", "table_cat table_schem table_name supertable_name")
	fixed("super_types", typePath+"supertype_cat supertype_schem supertype_name")
	fixed("udts", typePath+"class_name data_type remarks base_type")
	return tables
}

// jdbcType is a type as JDBC describes it: its number in java.sql.Types, and what else applies to it.
type jdbcType struct{ code, size, digits, radix string }

func jdbcTypeOf(t *types.Type) jdbcType {
	const javaObject = 2000
	facts, known := map[types.Kind][3]int{
		types.KindBoolean: {16}, types.KindTinyInt: {-6, 3, 10}, types.KindSmallInt: {5, 5, 10}, types.KindInteger: {4, 10, 10},
		types.KindBigInt: {-5, 19, 10}, types.KindReal: {7, 24, 2}, types.KindDouble: {8, 53, 2}, types.KindDecimal: {3, t.Precision, 10},
		types.KindVarchar: {12, math.MaxInt32}, types.KindVarbinary: {-3, math.MaxInt32}, types.KindDate: {91, 14}, types.KindTime: {92, 8},
		types.KindTimestamp: {93, 21}, types.KindTimestampTZ: {2014, 55}, types.KindArray: {2003},
	}[t.Kind]
	if !known {
		facts[0] = javaObject
	}
	digits := ""
	if t.Kind == types.KindDecimal {
		digits = strconv.Itoa(t.Scale)
	} else if t.Kind == types.KindTime || t.IsTimestamp() {
		digits, facts[1] = strconv.Itoa(t.Precision), facts[1]+t.Precision+min(t.Precision, 1)
	}
	nonZero := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	return jdbcType{nonZero(facts[0]), nonZero(facts[1]), digits, nonZero(facts[2])}
}

func jdbcColumnRow(o object) []string {
	t, octets := jdbcTypeOf(o.column.Type), ""
	if kind := o.column.Type.Kind; kind == types.KindVarchar || kind == types.KindVarbinary {
		octets = t.size
	}
	const nullable = "1"
	return append(o.path[:], o.column.Name, t.code, o.column.Type.String(), t.size, "0", t.digits, t.radix, nullable, o.column.Comment, "", "", "",
		octets, strconv.Itoa(o.position), "YES")
}

func jdbcTypeRows() (rows [][]string) {
	const nullable, searchable = "1", "3"
	for kind := types.KindBoolean; kind <= types.KindRow; kind++ {
		widest := &types.Type{Kind: kind, Precision: types.MaxTimePrecision}
		if kind == types.KindDecimal {
			widest.Precision = types.MaxDecimal
		}
		t := jdbcTypeOf(widest)
		rows = append(rows, []string{kind.String(), t.code, t.size, "", "", "", nullable, "false", searchable, "", "false", "", "", "0", "0", "", "", t.radix})
	}
	return rows
}
