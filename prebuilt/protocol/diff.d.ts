export declare const CellValue: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
    integer: import("@sinclair/typebox").TString;
}>, import("@sinclair/typebox").TObject<{
    real: import("@sinclair/typebox").TString;
}>, import("@sinclair/typebox").TObject<{
    blob: import("@sinclair/typebox").TString;
    bytes: import("@sinclair/typebox").TInteger;
}>, import("@sinclair/typebox").TObject<{
    text: import("@sinclair/typebox").TString;
    bytes: import("@sinclair/typebox").TInteger;
    truncated: import("@sinclair/typebox").TLiteral<true>;
}>]>;
export type CellValue = typeof CellValue.static;
export declare const RowSample: import("@sinclair/typebox").TObject<{
    op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
    /** The primary key; empty for a table without one. */
    key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        integer: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        real: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
    }>, import("@sinclair/typebox").TObject<{
        text: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TLiteral<true>;
    }>]>>;
    /** The changed columns of an update, the whole row of a delete, and null for an insert. */
    before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        integer: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        real: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
    }>, import("@sinclair/typebox").TObject<{
        text: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TLiteral<true>;
    }>]>>, import("@sinclair/typebox").TNull]>;
    /** The changed columns of an update, the whole row of an insert, and null for a delete. */
    after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        integer: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        real: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
    }>, import("@sinclair/typebox").TObject<{
        text: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TLiteral<true>;
    }>]>>, import("@sinclair/typebox").TNull]>;
}>;
export type RowSample = typeof RowSample.static;
export declare const Hunk: import("@sinclair/typebox").TObject<{
    offset: import("@sinclair/typebox").TInteger;
    lead: import("@sinclair/typebox").TString;
    removed: import("@sinclair/typebox").TString;
    added: import("@sinclair/typebox").TString;
    trail: import("@sinclair/typebox").TString;
    /** What follows: nothing, unchanged content, or more of this change. */
    next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
}>;
export type Hunk = typeof Hunk.static;
export declare const Excerpt: import("@sinclair/typebox").TObject<{
    type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
    lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
    hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        offset: import("@sinclair/typebox").TInteger;
        lead: import("@sinclair/typebox").TString;
        removed: import("@sinclair/typebox").TString;
        added: import("@sinclair/typebox").TString;
        trail: import("@sinclair/typebox").TString;
        /** What follows: nothing, unchanged content, or more of this change. */
        next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
    }>>;
    more: import("@sinclair/typebox").TInteger;
}>;
export type Excerpt = typeof Excerpt.static;
export declare const RowContext: import("@sinclair/typebox").TObject<{
    /** A few cells by which to know an updated row. */
    unchanged: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        integer: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        real: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
    }>, import("@sinclair/typebox").TObject<{
        text: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TLiteral<true>;
    }>]>>;
    excerpts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
        lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
        hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            offset: import("@sinclair/typebox").TInteger;
            lead: import("@sinclair/typebox").TString;
            removed: import("@sinclair/typebox").TString;
            added: import("@sinclair/typebox").TString;
            trail: import("@sinclair/typebox").TString;
            /** What follows: nothing, unchanged content, or more of this change. */
            next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
        }>>;
        more: import("@sinclair/typebox").TInteger;
    }>>>;
}>;
export type RowContext = typeof RowContext.static;
/** In a diff's JSON the two are kept apart, so that `tables` has the values that it always had. */
export type SampleInContext = RowSample & {
    context?: RowContext;
};
export declare const TableChange: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    rows_before: import("@sinclair/typebox").TInteger;
    rows_after: import("@sinclair/typebox").TInteger;
    inserted: import("@sinclair/typebox").TInteger;
    updated: import("@sinclair/typebox").TInteger;
    deleted: import("@sinclair/typebox").TInteger;
    samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
        /** The primary key; empty for a table without one. */
        key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>;
        /** The changed columns of an update, the whole row of a delete, and null for an insert. */
        before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>, import("@sinclair/typebox").TNull]>;
        /** The changed columns of an update, the whole row of an insert, and null for a delete. */
        after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>, import("@sinclair/typebox").TNull]>;
    }>>;
}>;
export type TableChange = typeof TableChange.static;
export declare const SchemaChange: import("@sinclair/typebox").TObject<{
    type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"index" | "pragma" | "table" | "trigger" | "view">[]>;
    name: import("@sinclair/typebox").TString;
    change: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"altered" | "created" | "dropped">[]>;
    before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
}>;
export type SchemaChange = typeof SchemaChange.static;
export declare const FileChange: import("@sinclair/typebox").TObject<{
    path: import("@sinclair/typebox").TString;
    status: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"added" | "deleted" | "modified" | "renamed">[]>;
    additions: import("@sinclair/typebox").TInteger;
    deletions: import("@sinclair/typebox").TInteger;
    old_path: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    binary: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
}>;
export type FileChange = typeof FileChange.static;
export declare const Loss: import("@sinclair/typebox").TObject<{
    kind: import("@sinclair/typebox").TString;
    table: import("@sinclair/typebox").TString;
    column: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    count: import("@sinclair/typebox").TInteger;
    message: import("@sinclair/typebox").TString;
    certain: import("@sinclair/typebox").TBoolean;
}>;
export type Loss = typeof Loss.static;
export declare const Rename: import("@sinclair/typebox").TObject<{
    kind: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"column" | "table">[]>;
    table: import("@sinclair/typebox").TString;
    from: import("@sinclair/typebox").TString;
    to: import("@sinclair/typebox").TString;
}>;
export type Rename = typeof Rename.static;
export declare const RenamedRows: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    rows_before: import("@sinclair/typebox").TInteger;
    rows_after: import("@sinclair/typebox").TInteger;
    inserted: import("@sinclair/typebox").TInteger;
    updated: import("@sinclair/typebox").TInteger;
    deleted: import("@sinclair/typebox").TInteger;
    samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
        /** The primary key; empty for a table without one. */
        key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>;
        /** The changed columns of an update, the whole row of a delete, and null for an insert. */
        before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>, import("@sinclair/typebox").TNull]>;
        /** The changed columns of an update, the whole row of an insert, and null for a delete. */
        after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
            integer: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            real: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TObject<{
            blob: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
        }>, import("@sinclair/typebox").TObject<{
            text: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TLiteral<true>;
        }>]>>, import("@sinclair/typebox").TNull]>;
    }>>;
    old_name: import("@sinclair/typebox").TString;
}>;
export type RenamedRows = typeof RenamedRows.static;
export declare const DatabaseChange: import("@sinclair/typebox").TObject<{
    schema: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"index" | "pragma" | "table" | "trigger" | "view">[]>;
        name: import("@sinclair/typebox").TString;
        change: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"altered" | "created" | "dropped">[]>;
        before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    }>>;
    tables: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
    }>>;
    renames: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"column" | "table">[]>;
        table: import("@sinclair/typebox").TString;
        from: import("@sinclair/typebox").TString;
        to: import("@sinclair/typebox").TString;
    }>>>;
    losses: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TString;
        table: import("@sinclair/typebox").TString;
        column: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
        count: import("@sinclair/typebox").TInteger;
        message: import("@sinclair/typebox").TString;
        certain: import("@sinclair/typebox").TBoolean;
    }>>>;
    renamed_rows: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
        old_name: import("@sinclair/typebox").TString;
    }>>>;
    row_context: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        table: import("@sinclair/typebox").TString;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            /** A few cells by which to know an updated row. */
            unchanged: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            excerpts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
                lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
                hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                    offset: import("@sinclair/typebox").TInteger;
                    lead: import("@sinclair/typebox").TString;
                    removed: import("@sinclair/typebox").TString;
                    added: import("@sinclair/typebox").TString;
                    trail: import("@sinclair/typebox").TString;
                    /** What follows: nothing, unchanged content, or more of this change. */
                    next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
                }>>;
                more: import("@sinclair/typebox").TInteger;
            }>>>;
        }>, import("@sinclair/typebox").TNull]>>;
    }>>>;
    compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TLiteral<false>>;
}>;
export type DatabaseChange = typeof DatabaseChange.static;
export declare const OtherDatabases: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
    schema: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"index" | "pragma" | "table" | "trigger" | "view">[]>;
        name: import("@sinclair/typebox").TString;
        change: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"altered" | "created" | "dropped">[]>;
        before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    }>>;
    tables: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
    }>>;
    renames: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"column" | "table">[]>;
        table: import("@sinclair/typebox").TString;
        from: import("@sinclair/typebox").TString;
        to: import("@sinclair/typebox").TString;
    }>>>;
    losses: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TString;
        table: import("@sinclair/typebox").TString;
        column: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
        count: import("@sinclair/typebox").TInteger;
        message: import("@sinclair/typebox").TString;
        certain: import("@sinclair/typebox").TBoolean;
    }>>>;
    renamed_rows: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
        old_name: import("@sinclair/typebox").TString;
    }>>>;
    row_context: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        table: import("@sinclair/typebox").TString;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            /** A few cells by which to know an updated row. */
            unchanged: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            excerpts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
                lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
                hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                    offset: import("@sinclair/typebox").TInteger;
                    lead: import("@sinclair/typebox").TString;
                    removed: import("@sinclair/typebox").TString;
                    added: import("@sinclair/typebox").TString;
                    trail: import("@sinclair/typebox").TString;
                    /** What follows: nothing, unchanged content, or more of this change. */
                    next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
                }>>;
                more: import("@sinclair/typebox").TInteger;
            }>>>;
        }>, import("@sinclair/typebox").TNull]>>;
    }>>>;
    compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TLiteral<false>>;
}>>;
export declare const Diff: import("@sinclair/typebox").TObject<{
    schema: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"index" | "pragma" | "table" | "trigger" | "view">[]>;
        name: import("@sinclair/typebox").TString;
        change: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"altered" | "created" | "dropped">[]>;
        before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    }>>;
    tables: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
    }>>;
    renames: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"column" | "table">[]>;
        table: import("@sinclair/typebox").TString;
        from: import("@sinclair/typebox").TString;
        to: import("@sinclair/typebox").TString;
    }>>>;
    losses: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        kind: import("@sinclair/typebox").TString;
        table: import("@sinclair/typebox").TString;
        column: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
        count: import("@sinclair/typebox").TInteger;
        message: import("@sinclair/typebox").TString;
        certain: import("@sinclair/typebox").TBoolean;
    }>>>;
    renamed_rows: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        rows_before: import("@sinclair/typebox").TInteger;
        rows_after: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
            /** The primary key; empty for a table without one. */
            key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            /** The changed columns of an update, the whole row of a delete, and null for an insert. */
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
            /** The changed columns of an update, the whole row of an insert, and null for a delete. */
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>, import("@sinclair/typebox").TNull]>;
        }>>;
        old_name: import("@sinclair/typebox").TString;
    }>>>;
    row_context: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        table: import("@sinclair/typebox").TString;
        samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            /** A few cells by which to know an updated row. */
            unchanged: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                integer: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                real: import("@sinclair/typebox").TString;
            }>, import("@sinclair/typebox").TObject<{
                blob: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
            }>, import("@sinclair/typebox").TObject<{
                text: import("@sinclair/typebox").TString;
                bytes: import("@sinclair/typebox").TInteger;
                truncated: import("@sinclair/typebox").TLiteral<true>;
            }>]>>;
            excerpts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
                lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
                hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                    offset: import("@sinclair/typebox").TInteger;
                    lead: import("@sinclair/typebox").TString;
                    removed: import("@sinclair/typebox").TString;
                    added: import("@sinclair/typebox").TString;
                    trail: import("@sinclair/typebox").TString;
                    /** What follows: nothing, unchanged content, or more of this change. */
                    next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
                }>>;
                more: import("@sinclair/typebox").TInteger;
            }>>>;
        }>, import("@sinclair/typebox").TNull]>>;
    }>>>;
    compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TLiteral<false>>;
    id: import("@sinclair/typebox").TString;
    state: import("@sinclair/typebox").TString;
    live: import("@sinclair/typebox").TBoolean;
    range: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        from: import("@sinclair/typebox").TString;
        to: import("@sinclair/typebox").TString;
    }>>;
    against: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    files: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        path: import("@sinclair/typebox").TString;
        status: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"added" | "deleted" | "modified" | "renamed">[]>;
        additions: import("@sinclair/typebox").TInteger;
        deletions: import("@sinclair/typebox").TInteger;
        old_path: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
        binary: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    }>>;
    databases: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
        schema: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"index" | "pragma" | "table" | "trigger" | "view">[]>;
            name: import("@sinclair/typebox").TString;
            change: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"altered" | "created" | "dropped">[]>;
            before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
            after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        }>>;
        tables: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            name: import("@sinclair/typebox").TString;
            rows_before: import("@sinclair/typebox").TInteger;
            rows_after: import("@sinclair/typebox").TInteger;
            inserted: import("@sinclair/typebox").TInteger;
            updated: import("@sinclair/typebox").TInteger;
            deleted: import("@sinclair/typebox").TInteger;
            samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
                /** The primary key; empty for a table without one. */
                key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>;
                /** The changed columns of an update, the whole row of a delete, and null for an insert. */
                before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>, import("@sinclair/typebox").TNull]>;
                /** The changed columns of an update, the whole row of an insert, and null for a delete. */
                after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>, import("@sinclair/typebox").TNull]>;
            }>>;
        }>>;
        renames: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            kind: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"column" | "table">[]>;
            table: import("@sinclair/typebox").TString;
            from: import("@sinclair/typebox").TString;
            to: import("@sinclair/typebox").TString;
        }>>>;
        losses: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            kind: import("@sinclair/typebox").TString;
            table: import("@sinclair/typebox").TString;
            column: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
            count: import("@sinclair/typebox").TInteger;
            message: import("@sinclair/typebox").TString;
            certain: import("@sinclair/typebox").TBoolean;
        }>>>;
        renamed_rows: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            name: import("@sinclair/typebox").TString;
            rows_before: import("@sinclair/typebox").TInteger;
            rows_after: import("@sinclair/typebox").TInteger;
            inserted: import("@sinclair/typebox").TInteger;
            updated: import("@sinclair/typebox").TInteger;
            deleted: import("@sinclair/typebox").TInteger;
            samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                op: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"delete" | "insert" | "update">[]>;
                /** The primary key; empty for a table without one. */
                key: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>;
                /** The changed columns of an update, the whole row of a delete, and null for an insert. */
                before: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>, import("@sinclair/typebox").TNull]>;
                /** The changed columns of an update, the whole row of an insert, and null for a delete. */
                after: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>, import("@sinclair/typebox").TNull]>;
            }>>;
            old_name: import("@sinclair/typebox").TString;
        }>>>;
        row_context: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            table: import("@sinclair/typebox").TString;
            samples: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
                /** A few cells by which to know an updated row. */
                unchanged: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNull, import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    integer: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    real: import("@sinclair/typebox").TString;
                }>, import("@sinclair/typebox").TObject<{
                    blob: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                }>, import("@sinclair/typebox").TObject<{
                    text: import("@sinclair/typebox").TString;
                    bytes: import("@sinclair/typebox").TInteger;
                    truncated: import("@sinclair/typebox").TLiteral<true>;
                }>]>>;
                excerpts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TObject<{
                    type: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"blob" | "text">[]>;
                    lengths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>;
                    hunks: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
                        offset: import("@sinclair/typebox").TInteger;
                        lead: import("@sinclair/typebox").TString;
                        removed: import("@sinclair/typebox").TString;
                        added: import("@sinclair/typebox").TString;
                        trail: import("@sinclair/typebox").TString;
                        /** What follows: nothing, unchanged content, or more of this change. */
                        next: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"changed" | "end" | "same">[]>;
                    }>>;
                    more: import("@sinclair/typebox").TInteger;
                }>>>;
            }>, import("@sinclair/typebox").TNull]>>;
        }>>>;
        compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TLiteral<false>>;
    }>>>;
    warnings: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
        message: import("@sinclair/typebox").TString;
    }>>>;
}>;
export type Diff = typeof Diff.static;
export declare const Summary: import("@sinclair/typebox").TObject<{
    version: import("@sinclair/typebox").TLiteral<1>;
    files: import("@sinclair/typebox").TObject<{
        changed: import("@sinclair/typebox").TInteger;
        added: import("@sinclair/typebox").TInteger;
        modified: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
        renamed: import("@sinclair/typebox").TInteger;
    }>;
    lines: import("@sinclair/typebox").TObject<{
        additions: import("@sinclair/typebox").TInteger;
        deletions: import("@sinclair/typebox").TInteger;
    }>;
    schema: import("@sinclair/typebox").TObject<{
        changed: import("@sinclair/typebox").TInteger;
        created: import("@sinclair/typebox").TInteger;
        altered: import("@sinclair/typebox").TInteger;
        dropped: import("@sinclair/typebox").TInteger;
    }>;
    rows: import("@sinclair/typebox").TObject<{
        tables: import("@sinclair/typebox").TInteger;
        inserted: import("@sinclair/typebox").TInteger;
        updated: import("@sinclair/typebox").TInteger;
        deleted: import("@sinclair/typebox").TInteger;
    }>;
    not_compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
}>;
export type Summary = typeof Summary.static;
export type Changes = Pick<Diff, "files" | "databases" | keyof DatabaseChange>;
export interface NamedChange extends DatabaseChange {
    name: string;
}
/** Only the fields that describe one database. Of a whole diff, that is the main one. */
export declare function databaseChangeOf(source: DatabaseChange): DatabaseChange;
/** Every database's changes, the main one's first. */
export declare function changesByDatabase(changes: Omit<Changes, "files">): NamedChange[];
/** The fields of a diff that describe databases, with `change` applied to each database. */
export declare function mapDatabases(changes: Omit<Changes, "files">, change?: (database: DatabaseChange) => DatabaseChange): Omit<Changes, "files">;
/** The counts are totals over all databases. */
export declare function summarize(changes: Changes): Summary;
