//! Gets records, queries and rows.

use std::rc::Rc;

use rigline_report::Json;

use super::{Client, Refusal};
use crate::json::{Lenient, object};
use crate::model::{List, Notification, Query, Record, Row, Shared, shared};

impl Client {
    pub fn get_record(
        &mut self,
        type_id: Json,
        id: Json,
        parent: Option<&Shared<Record>>,
    ) -> Result<Record, Refusal> {
        let mut fields = object! {"persistentObjectTypeId": type_id, "objectId": id};
        fields.put("parent", parent.map(|it| it.borrow().sent()));
        let result = self
            .call("GetPersistentObject", fields)?
            .take_object("result");
        let record = self.record(result.ok_or("The reply has no record.")?);
        record.refusal().map_or(Ok(record), Err)
    }

    pub fn get_query(&mut self, id: &str) -> Result<Option<List>, Refusal> {
        let mut reply = self.call("GetQuery", object! {"id": id, "filterName": ()})?;
        Ok(reply.take_object("query").map(|json| List {
            query: shared(Query::new(json, &self.application(), false)),
            parent: None,
        }))
    }

    /// The record behind a row. A refusal is also left on the query.
    pub fn open_row(&mut self, list: &List, row: &Row) -> Result<Record, Refusal> {
        let mut query = list.query.borrow_mut();
        if !query.json.flag("canRead") {
            return Err(format!("The rows of {} cannot be opened.", query.name()));
        }
        let loaded = self.get_record(query.row_type(), row.json.copy("id"), list.parent.as_ref());
        let mut record =
            loaded.inspect_err(|it| query.notification = Some(Notification::error(it)))?;
        record.owner = Some(list.clone());
        Ok(record)
    }

    /// Starts again from the first page, with no selection.
    pub fn reload(&mut self, list: &List) -> Result<(), Refusal> {
        list.query.borrow_mut().clear();
        self.execute(list)
    }

    /// A reload that follows some other deed, whose outcome its failure does not change.
    pub fn refresh(&mut self, list: &List) {
        drop(self.reload(list));
    }

    pub fn search(&mut self, list: &List, text: &str) -> Result<(), Refusal> {
        list.query
            .borrow_mut()
            .json
            .put("textSearch", Some(text).filter(|it| !it.is_empty()));
        self.reload(list)
    }

    pub fn row_at(&mut self, list: &List, index: usize) -> Result<Option<Rc<Row>>, Refusal> {
        let was_unknown = list.query.borrow().page_size().is_none();
        if was_unknown {
            self.execute(list)?;
        }
        let query = list.query.borrow();
        let is_missing =
            |size: &usize| !query.has_page(index / size) && (!was_unknown || index < query.total);
        let size = query
            .page_size()
            .filter(|&size| size > 0)
            .filter(is_missing);
        drop(query);
        if let Some(size) = size {
            list.query.borrow_mut().aim(index / size * size, Some(size));
            self.execute(list)?;
        }
        Ok(list.query.borrow().rows.get(&index).cloned())
    }

    /// Asks for every row, and gives all that are then held, which may be fewer.
    pub fn all_rows(&mut self, list: &List) -> Result<Vec<Rc<Row>>, Refusal> {
        let page_size = list.query.borrow().page_size();
        if page_size > Some(0) {
            list.query.borrow_mut().aim(0, Some(0));
        }
        if page_size != Some(0) {
            self.execute(list)?;
        }
        Ok(list.query.borrow().rows.values().cloned().collect())
    }

    /// Merges a result into a record, and reloads the details that it names.
    pub fn merge(&mut self, record: &Shared<Record>, newer: &Record) {
        let stale = record.borrow_mut().merge(newer);
        for query in stale {
            let parent = Some(Rc::clone(record));
            self.refresh(&List { query, parent });
        }
    }

    fn execute(&mut self, list: &List) -> Result<(), Refusal> {
        let mut query = list.query.borrow_mut();
        let fields = object! {
            "query": query.sent(),
            "parent": list.parent.as_ref().map(|it| it.borrow().sent()),
            "filterName": (),
            "asLookup": false,
        };
        let result = (self.call("ExecuteQuery", fields))
            .and_then(|mut reply| {
                reply
                    .take_object("result")
                    .ok_or("The reply has no rows.".into())
            })
            .inspect_err(|refusal| query.notification = Some(Notification::error(refusal)))?;
        query.apply(result);
        Ok(())
    }
}
