package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// encoding is a Pulsar schema type that orders are published in.
type encoding string

const (
	jsonEncoding     encoding = "json"
	avroEncoding     encoding = "avro"
	protobufEncoding encoding = "protobuf"
	// olderProtobufEncoding is the type PROTOBUF, where protobufEncoding is PROTOBUF_NATIVE.
	olderProtobufEncoding encoding = "older_protobuf"
	// keyValueEncoding has the customer as a STRING key, and the order as an AVRO value.
	keyValueEncoding encoding = "key_value"
	// bareEncoding is JSON with no schema, and stringEncoding the same under the schema STRING.
	bareEncoding   encoding = "bare"
	stringEncoding encoding = "string"
	// These have only the total: in cents, as the Go client writes them, and as a number.
	int64Encoding  encoding = "int64"
	doubleEncoding encoding = "double"
)

// orderSchema describes orders in both JSON and Avro topics.
const orderSchema = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"ts","type":"string"},` +
	`{"name":"customer","type":"string"},{"name":"product","type":"long"},{"name":"quantity","type":"int"},{"name":"total","type":"double"},` +
	`{"name":"status","type":"string"},{"name":"country","type":"string"},{"name":"gift","type":"boolean"},{"name":"url","type":"string"},` +
	`{"name":"note","type":"string"}]}`

type typedOrder struct {
	ID       int64   `avro:"id"`
	TS       string  `avro:"ts"`
	Customer string  `avro:"customer"`
	Product  int64   `avro:"product"`
	Quantity int32   `avro:"quantity"`
	Total    float64 `avro:"total"`
	Status   string  `avro:"status"`
	Country  string  `avro:"country"`
	Gift     bool    `avro:"gift"`
	URL      string  `avro:"url"`
	Note     string  `avro:"note"`
}

func (o order) typed() *typedOrder {
	return &typedOrder{
		int64(o.id), o.at.Format("2006-01-02T15:04:05.000Z"), o.customer, int64(o.product), int32(o.quantity), float64(o.cents) / 100,
		o.status, o.country, o.gift, o.url, o.note,
	}
}

// overHundred returns the condition that an order's total is over 100.
func (e encoding) overHundred() string {
	switch e {
	case stringEncoding:
		return `CAST(split_part(split_part(__value__, '"total":', 2), ',', 1) AS double) > 100`
	case int64Encoding:
		return "__value__ > 10000"
	case doubleEncoding:
		return "__value__ > 100"
	default:
		return "total > 100"
	}
}

// describedSchema registers a schema that the Go client has no type for.
type describedSchema struct {
	pulsar.Schema
	info *pulsar.SchemaInfo
}

func (s describedSchema) GetSchemaInfo() *pulsar.SchemaInfo { return s.info }

func describe(kind pulsar.SchemaType, definition []byte, properties map[string]string) pulsar.Schema {
	return describedSchema{pulsar.NewBytesSchema(nil), &pulsar.SchemaInfo{Name: "Order", Type: kind, Schema: string(definition), Properties: properties}}
}

// pair joins a key and a value as KEY_VALUE does.
func pair(key string, value []byte) []byte {
	out := append(binary.BigEndian.AppendUint32(nil, uint32(len(key))), key...)
	return append(binary.BigEndian.AppendUint32(out, uint32(len(value))), value...)
}

// codec returns the schema to register, which may be nil, and a function that gives an order's payload.
func (e encoding) codec() (pulsar.Schema, func(order) ([]byte, error), error) {
	writer := avro.MustParse(orderSchema)
	asJSON := func(o order) ([]byte, error) { return appendObject(make([]byte, 0, 300), o.members(), ""), nil }
	asProtobuf := func(o order) ([]byte, error) { return o.typed().protobuf(), nil }
	switch e {
	case avroEncoding:
		schema, err := pulsar.NewAvroSchemaWithValidation(orderSchema, nil)
		return schema, func(o order) ([]byte, error) { return writer.Encode(o.typed()) }, err
	case protobufEncoding:
		schema, err := protobufSchema()
		return schema, asProtobuf, err
	case olderProtobufEncoding:
		return describe(pulsar.PROTOBUF, []byte(orderSchema), map[string]string{"__PARSING_INFO__": parsingInfo()}), asProtobuf, nil
	case keyValueEncoding:
		sides := map[string]string{"key.schema.type": "STRING", "value.schema.type": "AVRO", "kv.encoding.type": "INLINE"}
		return describe(pulsar.KeyValue, pair("", []byte(orderSchema)), sides), func(o order) ([]byte, error) {
			value, err := writer.Encode(o.typed())
			return pair(o.customer, value), err
		}, nil
	case bareEncoding:
		return nil, asJSON, nil
	case stringEncoding:
		return pulsar.NewStringSchema(nil), asJSON, nil
	case int64Encoding:
		schema := pulsar.NewInt64Schema(nil)
		return schema, func(o order) ([]byte, error) { return schema.Encode(int64(o.cents)) }, nil
	case doubleEncoding:
		schema := pulsar.NewDoubleSchema(nil)
		return schema, func(o order) ([]byte, error) { return schema.Encode(float64(o.cents) / 100) }, nil
	default:
		schema, err := pulsar.NewJSONSchemaWithValidation(orderSchema, nil)
		return schema, asJSON, err
	}
}

// protobufFields returns the fields of orderSchema, numbered from 1.
func protobufFields() (fields []*descriptorpb.FieldDescriptorProto) {
	const text, long = descriptorpb.FieldDescriptorProto_TYPE_STRING, descriptorpb.FieldDescriptorProto_TYPE_INT64
	for i, field := range []struct {
		name string
		kind descriptorpb.FieldDescriptorProto_Type
	}{
		{"id", long}, {"ts", text}, {"customer", text}, {"product", long}, {"quantity", descriptorpb.FieldDescriptorProto_TYPE_INT32},
		{"total", descriptorpb.FieldDescriptorProto_TYPE_DOUBLE}, {"status", text}, {"country", text},
		{"gift", descriptorpb.FieldDescriptorProto_TYPE_BOOL}, {"url", text}, {"note", text},
	} {
		fields = append(fields, &descriptorpb.FieldDescriptorProto{
			Name: &field.name, Number: proto.Int32(int32(i + 1)), Type: &field.kind, Label: descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum(),
		})
	}
	return fields
}

// parsingInfo lists the fields as the Java client does for a PROTOBUF schema.
func parsingInfo() string {
	var listed []string
	for _, f := range protobufFields() {
		kind := strings.TrimPrefix(f.GetType().String(), "TYPE_")
		listed = append(listed, fmt.Sprintf(`{"number":%d,"name":%q,"type":%q,"label":%q}`, f.GetNumber(), f.GetName(), kind, f.GetLabel()))
	}
	return "[" + strings.Join(listed, ",") + "]"
}

func protobufSchema() (pulsar.Schema, error) {
	message := &descriptorpb.DescriptorProto{Name: proto.String("Order"), Field: protobufFields()}
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: proto.String("order.proto"), Package: proto.String("bench"), Syntax: proto.String("proto3"), MessageType: []*descriptorpb.DescriptorProto{message},
	}, nil)
	if err != nil {
		return nil, err
	}
	return pulsar.NewProtoNativeSchemaWithMessage(dynamicpb.NewMessage(file.Messages().Get(0)), nil), nil
}

// protobuf encodes the order as generated code would: in field order, with zero values left out.
func (o *typedOrder) protobuf() []byte {
	out := make([]byte, 0, 200)
	integer := func(field protowire.Number, value uint64) {
		if value != 0 {
			out = protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), value)
		}
	}
	text := func(field protowire.Number, value string) {
		out = protowire.AppendString(protowire.AppendTag(out, field, protowire.BytesType), value)
	}
	integer(1, uint64(o.ID))
	text(2, o.TS)
	text(3, o.Customer)
	integer(4, uint64(o.Product))
	integer(5, uint64(o.Quantity))
	if o.Total != 0 {
		out = protowire.AppendFixed64(protowire.AppendTag(out, 6, protowire.Fixed64Type), math.Float64bits(o.Total))
	}
	text(7, o.Status)
	text(8, o.Country)
	integer(9, protowire.EncodeBool(o.Gift))
	text(10, o.URL)
	text(11, o.Note)
	return out
}
